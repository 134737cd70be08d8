"""`train` and `infer` beside the Python API, on one core and two, as medians of three runs.

It also times the decoder, and the first `train` after an install, which compiles the kernels.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import msgspec

from benchmarks import corpora, rig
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


def timed(arguments, cores, **environment):
    """Wall and CPU seconds of Python with these arguments, confined to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    before, started = os.times(), time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        env=os.environ | environment,
        check=True,
    )
    wall, after = time.perf_counter() - started, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4])


def commands(files, n_topics, repeats, folder):
    snapshot, tiny, small = folder / "model", folder / "tiny.jsonl.gz", folder / "small.jsonl.gz"
    for file, n_articles in ((tiny, 5), (small, 600)):
        with gzip.open(files[0]) as lines:
            file.write_bytes(gzip.compress(b"".join(islice(lines, n_articles))))

    def run(job, door, paths, cores):
        if job == "train":
            snapshot.unlink(missing_ok=True)
        if door == "API":
            return timed(["-c", API[job], snapshot, n_topics, *paths], cores)
        model = ["--output" if job == "train" else "--model", snapshot, "--n-topics", n_topics]
        return timed(["-m", "stream_lda", job, *paths, *model], cores)

    def median(*arguments):
        return sorted(run(*arguments) for _ in range(repeats))[repeats // 2]

    def first_train(name):
        command = ["-m", "stream_lda", "train", small, "--output", folder / f"{name}.lda"]
        return timed(command, 2, NUMBA_CACHE_DIR=str(folder / name))

    wall, cpu = sorted(first_train(f"first-{n}") for n in range(repeats))[repeats // 2]
    print(f"The first train, of 600 articles: {wall:.1f} s, {cpu:.1f} CPU s")
    timed(["-m", "stream_lda.warm_up"], 2)
    for job in API:
        rows, walls = [], []
        for cores in (1, 2)[: len(os.sched_getaffinity(0))]:
            start_up = median(job, "command", [tiny], cores)[0]
            api, ours = (median(job, door, files, cores) for door in ("API", "command"))
            walls.append((ours[0], ours[0] - start_up))
            rows.append(
                {
                    "cores": cores,
                    "API wall, CPU s": "{:.2f}, {:.2f}".format(*api),
                    "command wall, CPU s": "{:.2f}, {:.2f}".format(*ours),
                    "its start-up s": f"{start_up:.2f}",
                    "speed against API": f"{api[0] / ours[0]:.2f}x",
                    "against one core": f"{walls[0][0] / walls[-1][0]:.2f}x",
                    "less start-up": f"{walls[0][1] / walls[-1][1]:.2f}x",
                }
            )
        rig.show(f"{job}, {n_topics} topics", rows)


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
    marked_up = [msgspec.json.encode(rig.as_html(article)) for article in articles]
    decode = Decoder(FeedSettings()).decode
    costs = {
        "json.loads alone": microseconds(json.loads, plain),
        "msgspec alone": microseconds(msgspec.json.decode, plain),
        "Decoder, plain text": microseconds(decode, plain),
        "Decoder, HTML": microseconds(decode, marked_up),
    }
    peer = costs["json.loads alone"]
    rows = [
        {"decoding": name, "CPU µs": f"{cost:.1f}", "against json.loads": f"{cost / peer:.2f}x"}
        for name, cost in costs.items()
    ]
    rig.show(f"Records of {sum(map(len, plain)) / len(plain):,.0f} bytes", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one file of the corpus, one run")
    parser.add_argument("--corpus", default="allsides")
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--times", type=int, default=1, help="multiply the input with splices")
    arguments = parser.parse_args()
    decoding(corpora.load(arguments.corpus)[::16])
    files = corpora.files(arguments.corpus)[-1 if arguments.quick else 0 :]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.times > 1:
            files = [Path(folder, "spliced.jsonl.gz")]
            articles = rig.multiply(corpora.load(arguments.corpus), arguments.times)
            files[0].write_bytes(gzip.compress(msgspec.json.Encoder().encode_lines(articles), 1))
        commands(files, arguments.topics, 1 if arguments.quick else 3, Path(folder))


if __name__ == "__main__":
    main()
