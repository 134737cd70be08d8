import re
import tomllib
from pathlib import Path

from stream_lda.settings import RedisSettings
from tests.store.site import print_of

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "redis.md").read_text("utf-8")
RECOMMENDING = (DOCS / "recommending.md").read_text("utf-8")


def examples(language, page=PAGE):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_python_examples_list_articles_events_and_stories(site, capsys):
    site.send("a", 7, title="Eruption", terms="etna a", age=7200)
    site.send("b", 7, title="Ash cloud", terms="etna b", keywords=[("Etna", 1.0)], age=60)
    site.send("c", 7, title="Lava", terms="etna c", keywords=[("Etna", 1.0)])
    for code in examples("python") + examples("python", (DOCS / "stories.md").read_text("utf-8")):
        exec(code.replace("redis://localhost", site.url), {})
    printed = capsys.readouterr().out.splitlines()
    assert printed[0].startswith("Lava [(7, ")
    assert printed[3:5] == ["new: Ash cloud [new:b]", "new: Lava [new:c]"]
    assert printed[5:] == ["3 Etna | Eruption", "rising: Etna"]


def test_the_push_example_pushes_once(site, capsys):
    site.store.record_read("ada", site.send("a", 7, terms="volcano", age=7200).article.id)
    site.send("b", 7, title="Ash cloud", terms="volcano ash")
    site.send("c", 0, title="Budget")
    code = re.findall(r"```python\n(.*?)```", RECOMMENDING, re.DOTALL)[0]
    exec(code.replace("redis://localhost", site.url), {})
    assert capsys.readouterr().out == "push to ada: Ash cloud [new:b:ada]\n"


def test_the_readmes_example_recommends(site):
    site.send("article-1", 7)
    site.send("article-2", 7)
    readme, names = (Path(__file__).parents[2] / "README.md").read_text("utf-8"), {}
    (code,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    exec(code.replace("redis://localhost", site.url), names)
    assert names["vector"].argmax() == 7
    assert [article for article, _ in names["fresh_for_ada"]] == ["article-2"]


def test_the_settings_example_is_valid():
    (example,) = examples("toml")
    assert RedisSettings(**tomllib.loads(example)["redis"]).username == "lda"


def test_every_key_is_on_the_page(site):
    site.send("a", 1, print=print_of(1))
    site.send("b")
    site.store.record_read("r", "a")
    site.store.events("push")
    site.send("c", 1, terms="a")
    assert site.store.push_audience("c", stream_key="k")
    for key in site.db.call("KEYS", "*"):
        assert f"`lda:{key.decode().split(':')[1]}" in PAGE + RECOMMENDING
