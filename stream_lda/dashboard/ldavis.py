"""pyLDAvis's view of a model, as one file that works offline and numbers topics from 0."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from stream_lda.dashboard.page import Page, asset, render
from stream_lda.errors import StreamLDAError

if TYPE_CHECKING:
    from stream_lda.model import TopicModel

MAX_CELLS = 2_000_000  # topics x words: pyLDAvis holds many float64 copies of that table
TOTAL_WORDS = 1e6  # so that its frequencies read as "per million words"

# Its script counts topics from 1 and means "none" by 0, whatever `start_index` says.
FROM_ZERO = {
    "topic: 0,": "topic: -1,",
    "vis_state.topic > 0": "vis_state.topic >= 0",
    "vis_state.topic = 0;": "vis_state.topic = -1;",
    'topicInput.value = "0"': 'topicInput.value = "-1"',
    "Math.min(K, ": "Math.min(K - 1, ",
    "Math.max(0, +value_old": "Math.max(-1, +value_old",
    "Math.max(0, vis_state.topic)": "Math.max(-1, vis_state.topic)",
    "Math.max(1, value_new)": "Math.max(0, value_new)",
    "value_new > 0": 'value_new !== "" && value_new >= 0',
    ".Topic - 1]": ".Topic]",
    '"Top-" + R + " Most Relevant Terms for Topic " + topics + " ("': (
        '"Topic " + topics + ": " + d.name + " ("'
    ),
    "location.origin + location.pathname + ": "",  # a file has no origin
    '.attr("x", "xaxis")': '.attr("class", "xaxis")',  # or the bars' axis is never rescaled
    "term.innerHTML": "term.textContent",
}


def ldavis_page(model: TopicModel) -> Page:
    try:
        import pyLDAvis
    except ImportError:
        raise StreamLDAError("this view needs pyLDAvis: install stream-lda[pyldavis]") from None

    urls = pyLDAvis.urls
    d3, script, style = (
        Path(path).read_text("utf-8")
        for path in (urls.D3_LOCAL, urls.LDAVIS_LOCAL, urls.LDAVIS_CSS_LOCAL)
    )
    for old, new in FROM_ZERO.items():
        if old not in script:
            raise StreamLDAError(f"pyLDAvis {pyLDAvis.__version__} is not supported: use 3.4")
        script = script.replace(old, new)
    prepared = pyLDAvis.prepare(
        **_tables(model),
        mds=lambda topics: pyLDAvis.js_PCoA(topics).real,  # NumPy's eigenvectors are complex
        sort_topics=False,
        start_index=0,
        n_jobs=1,
    )
    data = msgspec.json.decode(prepared.to_json())
    data["mdsDat"]["name"] = model.topic_names
    return render(
        "ldavis.html",
        script="\n;".join([d3, script, asset("ldavis.js")]),
        style=style,
        data=data,
        sources="style-src 'unsafe-inline'",  # it writes style attributes
    )


def _tables(model: TopicModel) -> dict[str, Any]:
    """Return the arguments of `pyLDAvis.prepare`.

    The vocabulary is cut to the words with the highest probability in any topic. The corpus is a
    single document, which holds the uses of those words among a million.
    """
    topic_word = model.topic_word
    kept = np.argsort(-topic_word.max(axis=0))[: MAX_CELLS // model.n_topics]
    topic_word = topic_word[:, kept].astype(np.float64) + 1e-12
    mass = topic_word.sum(axis=1)
    topic_word /= mass[:, None]
    shares = model.mean_vector.astype(np.float64) + 1e-9
    uses = TOTAL_WORDS * shares / shares.sum() * mass  # of the kept words, by each topic
    return {
        "topic_term_dists": topic_word,
        "doc_topic_dists": uses[None, :] / uses.sum(),
        "doc_lengths": [uses.sum()],
        "vocab": np.array(model.vocabulary, dtype=object)[kept],
        "term_frequency": uses @ topic_word,
        "lambda_step": 0.1,
    }
