"""`train` and `infer` beside the Python API, on one core and two; and the cost of decoding.

python -m benchmarks.feeds [--quick] [--corpus NAME] [--topics N]
"""

import argparse
import gzip
import html
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import msgspec

from benchmarks import corpora
from stream_lda.articles import Decoder
from stream_lda.settings import FeedSettings

# What a user of the Python API would write for the same job. Arguments: snapshot, topics, files.
READ = """
import gzip, json, sys
from stream_lda import TopicModel
snapshot, n_topics, *files = sys.argv[1:]
articles = (json.loads(line) for file in files for line in gzip.open(file))
texts = (f"{article['title']}\\n{article['body']}" for article in articles)
"""
API = {
    "train": READ + "TopicModel(n_topics=int(n_topics)).partial_fit(texts).save(snapshot)",
    "infer": READ + "TopicModel.load(snapshot).transform(texts)",
}


def timed(arguments, cores):
    """Wall and CPU seconds of Python with these arguments, confined to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    before, started = os.times(), time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        check=True,
    )
    wall, after = time.perf_counter() - started, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4])


def commands(files, n_topics, repeats, folder):
    snapshot, tiny = folder / "model", folder / "tiny.jsonl.gz"
    with gzip.open(files[0]) as lines:
        tiny.write_bytes(gzip.compress(b"".join(islice(lines, 5))))

    def run(job, door, paths, cores):
        if job == "train":
            snapshot.unlink(missing_ok=True)
        if door == "API":
            return timed(["-c", API[job], snapshot, n_topics, *paths], cores)
        model = ["--output" if job == "train" else "--model", snapshot, "--n-topics", n_topics]
        return timed(["-m", "stream_lda", job, *paths, *model], cores)

    def best(*arguments):
        return min(run(*arguments) for _ in range(repeats))

    run("train", "command", [tiny], 2)  # compiles the kernels, if they are not cached yet
    print("job    cores  API wall/CPU s  command wall/CPU s  of which start-up  speed against API")
    for job in API:
        totals, starts = [], []
        for cores in (1, 2)[: len(os.sched_getaffinity(0))]:
            starts.append(best(job, "command", [tiny], cores)[0])
            api, ours = (best(job, door, files, cores) for door in ("API", "command"))
            totals.append(ours[0])
            print(
                f"{job}  {cores:5}  {api[0]:7.2f}/{api[1]:<6.2f}  {ours[0]:11.2f}/{ours[1]:<6.2f}"
                f"  {starts[-1]:17.2f}  {api[0] / ours[0]:16.2f}x"
            )
        if len(totals) == 2:
            net = (totals[0] - starts[0]) / (totals[1] - starts[1])
            print(
                f"{job}: two cores against one {totals[0] / totals[1]:.2f}x, {net:.2f}x once started"
            )


def as_html(body):
    """As a newsroom's CMS would send it: paragraphs, with a link in every third."""
    paragraphs = []
    for number, paragraph in enumerate(body.split("\n\n")):
        first, space, rest = html.escape(paragraph, quote=False).partition(" ")
        if number % 3 == 0:
            first = f'<a href="https://news.example/story/{number}">{first}</a>'
        paragraphs.append(f"<p>{first}{space}{rest}</p>")
    return "".join(paragraphs)


def microseconds(function, values):
    times = []
    for _ in range(5):
        started = time.process_time()
        for value in values:
            function(value)
        times.append(time.process_time() - started)
    return min(times) / len(values) * 1e6


def decoding(articles):
    plain = [msgspec.json.encode(article) for article in articles]
    marked_up = [msgspec.json.encode(a | {"body": as_html(a["body"])}) for a in articles]
    decode = Decoder(FeedSettings()).decode
    costs = {
        "json.loads alone": microseconds(json.loads, plain),
        "msgspec alone": microseconds(msgspec.json.decode, plain),
        "Decoder, plain text": microseconds(decode, plain),
        "Decoder, HTML": microseconds(decode, marked_up),
    }
    print(f"Records of {sum(map(len, plain)) / len(plain):,.0f} bytes   CPU µs  against json.loads")
    for name, cost in costs.items():
        print(f"{name:22} {cost:8.1f}  {cost / costs['json.loads alone']:17.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one file of the corpus, one run")
    parser.add_argument("--corpus", default="allsides")
    parser.add_argument("--topics", type=int, default=100)
    arguments = parser.parse_args()
    decoding(corpora.load(arguments.corpus)[::16])
    files = corpora.files(arguments.corpus)[-1 if arguments.quick else 0 :]
    with tempfile.TemporaryDirectory() as folder:
        commands(files, arguments.topics, 1 if arguments.quick else 3, Path(folder))


if __name__ == "__main__":
    main()
