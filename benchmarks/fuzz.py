"""Coverage-guided fuzzing, with atheris, of everything that reads untrusted bytes.

    python -m benchmarks.fuzz [--quick] [--seconds N] [TARGET ...]

The targets are batches (Kafka's), records, dates, snapshot, and the files' formats: json, table,
workbook, parquet, feed, markdown and page.

Anything but the documented error is a crash; so is 10 s on one input, or 2 GB of memory. The input
is then saved in the current folder, and the run ends with a non-zero status.
"""

import argparse
import copy
import gzip
import io
import json
import logging
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

RECORDS = [
    {
        "id": "a",
        "title": "A &amp; B",
        "body": "<p>x<b>y</b><script>z</script>",
        "published_at": 1e9,
    },
    {"id": 7, "tokens": {"milk": 2}, "published_at": "Sat, 16 Dec 2023 14:02:33 +0100"},
    {"id": 1.0, "tokens": ["a", 1], "title": "\ud800", "published_at": "Dec 16 2023 2:02 PM CET"},
    {"uri": "u", "pubStatus": "usable", "bodies": [{"contentType": "text/html", "value": "x"}]},
    {
        "id": "g",
        "webTitle": "t",
        "fields": {"body": "b"},
        "webPublicationDate": "2020-01-21T00:34Z",
    },
    {"url": "u", "publishedAt": "20230302", "source": {"name": "n"}, "content": "c… [+9 chars]"},
    {"id": 3, "date_gmt": None, "link": "l", "status": "trash", "content": {"rendered": "<br>"}},
    {"payload": {"op": "d", "before": {"_id": {"$oid": "1"}}, "after": None}, "schema": {}},
    {"_id": "e", "_source": {"headline": {"main": "h"}, "text": "[a b=1]c d[/a]", "date": "x"}},
    {"guid": "g", "article": "a b", "embargoed": "2100-01-01", "versioncreated": {"$date": 1e12}},
]
MAPPED = b'{"stream_lda":1,"id":"a","body":"b","tokens":{"x":1},"published_at":1e9,"learn":false}'


def check(article):
    """What the rest of the pipeline relies on."""
    assert 0 < len(article.id.encode()) <= 1024
    for text in (article.title, article.body, *article.fields.values(), *(article.tokens or ())):
        text.encode()
    assert all(0 < count <= 1e9 for count in (article.tokens or {}).values())
    assert len(article.title) <= 1000
    for seconds in (article.published_at, article.embargoed_until, article.updated_at):
        assert seconds is None or abs(seconds) <= 1e11


def batches_target(_folder):
    from kafka import TopicPartition
    from kafka.record.legacy_records import LegacyRecordBatchBuilder

    from benchmarks import kafka_wire as wire
    from stream_lda.stream.batches import split
    from stream_lda.stream.fetches import Fetch

    def read(fetched):
        """Offsets must rise and stay in the fetch, and a record's parts must have their types."""
        position, log_end = 0, 1 << 40
        fetch = Fetch(TopicPartition("t", 0), position, split(fetched), log_end, [(0, 7)])
        while fetch.position < fetch.end:
            records, unreadable, _ = fetch.take(room=2000, max_record_bytes=300)
            spans = [(r.offset, r.offset + 1) for r in records] + [u[:2] for u in unreadable]
            for start, end in sorted(spans):
                assert position <= start < end <= fetch.position <= fetch.end
                position = end
            for record in records:
                assert {type(record.key), type(record.value)} <= {bytes, type(None)}
                assert (record.timestamp or 0) < 2**63
            fetch.close()

    def run(data):
        # A changed byte seldom gets past a checksum, so the input is also tried with a true one.
        read(data)
        if len(data) > 21:
            sealed = bytearray(data)
            struct.pack_into(">i", sealed, 8, len(data) - 12)
            if data[16] < 2:
                struct.pack_into(">I", sealed, 12, zlib.crc32(data[16:]))
            else:
                struct.pack_into(">I", sealed, 17, wire.crc32c(data[21:]))
            read(bytes(sealed))

    records = [(b"k", b"v", [("h", b"x"), ("i", None)]), (None, b" " * 400), (b"k", None)]
    seeds = [wire.batch(records, codec) for codec in wire.CODECS]
    aborted = wire.batch(records, flags=wire.TRANSACTIONAL, producer=7)
    marker = wire.batch([(bytes(4), b"")], "none", 3, wire.TRANSACTIONAL | wire.CONTROL, 7)
    seeds += [marker, aborted + marker + wire.batch(records, offset=4)]
    for number, codec in [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (1, 3)]:
        builder = LegacyRecordBatchBuilder(number, codec, batch_size=1000)
        for offset in range(2):
            builder.append(offset, 1, b"k", b"v")
        seeds.append(bytes(builder.build()))
    return run, seeds


def records_target(_folder):
    from stream_lda.articles import REASONS, Decoder
    from stream_lda.errors import BadArticle
    from stream_lda.settings import FeedSettings

    mapped = FeedSettings(fields={"tags": "tags[*].name"}, skip_learning_when={"a[0].b": "x"})
    plain, *others = map(Decoder, (FeedSettings(), mapped, FeedSettings(format="text")))

    def run(data):
        # Random bytes are seldom JSON, so they are also tried as the contents of each field.
        text = data.decode(errors="replace")
        wrapped = json.dumps({"body": text, "published_at": text}).encode()
        for decoder, value in [(plain, data), (plain, wrapped), *((d, data) for d in others)]:
            try:
                check(decoder.decode(value, b"key", 1e9))
            except BadArticle as error:
                assert error.reason in REASONS
                str(error).encode()
        if data:
            check(plain.decode(None, data))  # no tombstone is rejected for its key
        decoder = Decoder(mapped)  # a new one, whose survey looks at the record
        with suppress(BadArticle):
            decoder.decode(data, b"key")
        "".join(decoder.survey.news()).encode()

    parts = [str(value) for record in RECORDS for value in record.values()]
    seeds = [json.dumps(record).encode() for record in RECORDS]
    return run, [*seeds, MAPPED, *(part.encode(errors="replace") for part in parts)]


def dates_target(_folder):
    from stream_lda.articles import Decoder
    from stream_lda.articles.times import looks_like_date
    from stream_lda.errors import BadArticle
    from stream_lda.settings import FeedSettings

    local = FeedSettings(timezone="Pacific/Apia", date_format="%d/%m/%Y %z")
    decoders = Decoder(FeedSettings()), Decoder(local)

    def run(data):
        looks_like_date(text := data.decode(errors="replace"))
        for decoder in decoders:
            check(decoder.from_record({"body": "", "versioncreated": text}, b"key", 1e9))
            with suppress(BadArticle):
                check(decoder.from_record({"body": "", "embargoed": text}, b"key", 1e9))

    dates = [
        *("2024-02-01T15:30:00.5+01:00", "0001-01-01 00:00", "9999-12-31", "202402011530", "1e9"),
        *("Thu, 01 Feb 2024 10:30:00 EST", "1 de febrero de 2024 3 PM", "2024年2月2日 00:30 JST"),
        *("01/02/2024 +0100", "Thu Feb 01 2024 16:30:00 GMT+0100 (Central European Time)"),
    ]
    return run, [date.encode() for date in dates]


def file_reader(folder, *names, limit=2000):
    """A function that reads its bytes as a file, under each of these names."""
    from stream_lda.articles import Reader
    from stream_lda.settings import FeedSettings

    settings = FeedSettings(max_record_bytes=limit)

    def run(data):
        reader = Reader(settings, on_reject=str)
        for name in names:
            (folder / name).write_bytes(data)
            for article in reader.articles([folder / name]):
                check(article)
        reader.survey.news()

    return run


def json_target(folder):
    lines = "\n".join(map(json.dumps, RECORDS)).encode()
    documents = [
        RECORDS,
        {"response": {"results": RECORDS}},
        {"title": "Feed", "items": RECORDS[:2]},
        {"id": {"0": 1, "1": 2}, "body": {"0": "a", "1": "b"}},
        {"0": RECORDS[0], "1": RECORDS[1]},
        {"columns": ["id", "text"], "data": [[1, "a"]]},
    ]
    seeds = [json.dumps(value, indent=n).encode() for value in documents for n in (None, 1)]
    return file_reader(folder, "a.json", "a.dat", limit=200), [*seeds, lines, gzip.compress(lines)]


def table_target(folder):
    titled = 'Export\nID;Title;Body\n1;"a ""b""";"c\nd"\n2.0;é;f\n'
    bare = "1,Two words,One two three four,2024-02-01\n2,More words,Five six and seven,2024-02-02\n"
    tokens = "id,tokens\n1,\"['a', 'b']\"\n2,{'a': 1}\n"
    seeds = [text.encode() for text in (titled, bare, tokens)]
    seeds.append(titled.replace(";", "\t").encode("utf-16"))
    return file_reader(folder, "a.csv", "a.txt", limit=200), seeds


def workbook_target(folder):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Export"], ["id", "body", "date"], [1, "a b", datetime(2024, 2, 1)]):
        book.active.append(row)
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    read, sheet = file_reader(folder, "a.xlsx"), "xl/worksheets/sheet1.xml"

    def run(data):
        # A changed byte seldom gets past a zip file's checksum, so it is also tried as the sheet.
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in (parts | {sheet: data}).items():
                archive.writestr(name, content)
        read(data if data.startswith(b"PK") else packed.getvalue())

    return run, [file.getvalue(), parts[sheet]]


def parquet_target(folder):
    import pyarrow.parquet

    row = {"id": 1, "body": "a b", "tokens": ["a"], "date": datetime(2024, 2, 1)}
    table = pyarrow.Table.from_pylist([row])
    pyarrow.parquet.write_table(table, file := io.BytesIO(), compression="none")
    return file_reader(folder, "a.parquet"), [file.getvalue()]


def feed_target(folder):
    item = "<guid>1</guid><link>l</link><title>t &#233;</title><pubDate>1 Feb 2024</pubDate>"
    post = "<wp:status>publish</wp:status><wp:post_type>post</wp:post_type><category>c</category>"
    entry = "<id>1</id><content type='html'>&lt;p>a</content><updated>2024-02-01</updated>"
    feeds = [
        f"<rss xmlns:wp='http://wordpress.org/export/1.2/'><item>{item}{post}</item></rss>",
        f"<feed xmlns='http://www.w3.org/2005/Atom'><entry>{entry}</entry></feed>",
    ]
    return file_reader(folder, "a.rss"), [feed.encode() for feed in feeds]


def markdown_target(folder):
    posts = [
        "---\ntitle: 'a: b'\ntags: [a, {b: c}]\ndate: 2024-02-01\n---\n*a* [b](c) {{< d >}}\n",
        '+++\ntitle = "a"\ndate = 2024-02-01T10:00:00Z\n+++\n# a\n| a |\n|---|\n> <b>c</b>',
    ]
    return file_reader(folder, "a.md"), [post.encode() for post in posts]


def page_target(folder):
    head = '<link rel="canonical" href="http://a.example/1"><title>T</title>'
    head += '<meta property="article:published_time" content="2024-02-01T10:00Z">'
    page = f"<html><head>{head}</head><body><article><p>{'A word. ' * 40}</p></article></html>"
    return file_reader(folder, "a.html"), [page.encode()]


def snapshot_target(_folder):
    import atheris
    import numpy as np
    import xxhash

    from stream_lda.demo.newswire import newswire
    from stream_lda.errors import SettingsError, SnapshotError, StreamLDAError
    from stream_lda.model import TopicModel
    from stream_lda.model.storage import snapshot

    texts = [article["body"] for article in newswire(n=64)]
    texts, unseen = texts[:60], texts[60:]
    model = TopicModel(n_topics=3, max_words=100, seeds={"golf": ["golf"]}).partial_fit(texts)
    model.rename(1, "Named")
    good = model.to_bytes()
    model.partial_fit(unseen).transform(unseen)  # compile now, lest it count as a hang
    start = struct.Struct("<8sIIQ")
    magic, version, length, _ = start.unpack_from(good)
    header = json.loads(good[start.size : start.size + length])
    arrays = {n: a for n, a in snapshot.unpack(good).items() if isinstance(a, np.ndarray)}
    odd = [None, True, -1, 0, 1, 2, 99, 2**31, 2**63, 2**64, 0.5, -1e308, 1e308, "", "x", [], {}]

    def places(node):
        for key in range(len(node)) if isinstance(node, list) else list(node):
            yield node, key
            if isinstance(node[key], list | dict):
                yield from places(node[key])

    def forged(data):
        """A valid snapshot with a few header values or array cells changed, and a true checksum."""
        choose = atheris.FuzzedDataProvider(data)
        fields, parts = copy.deepcopy(header), dict(arrays)
        for _ in range(choose.ConsumeIntInRange(1, 3)):
            if choose.ConsumeBool():
                node, key = choose.PickValueInList(list(places(fields)))
                node[key] = copy.deepcopy(choose.PickValueInList(odd))
            elif (array := parts[name := choose.PickValueInList(list(parts))]).size:
                raw = bytearray(array.tobytes())
                at = choose.ConsumeIntInRange(0, array.size - 1) * array.itemsize
                raw[at : at + array.itemsize] = choose.ConsumeBytes(array.itemsize).ljust(
                    array.itemsize, b"\0"
                )
                parts[name] = np.frombuffer(raw, array.dtype)
        head = json.dumps(fields).encode()
        body = b"".join([head, *(array.tobytes() for array in parts.values())])
        return start.pack(magic, version, len(head), xxhash.xxh3_64_intdigest(body)) + body

    def run(data):
        for candidate in (data, forged(data)):
            try:
                loaded = TopicModel.from_bytes(candidate)
            except SnapshotError, SettingsError:  # or it names a language that is not installed
                continue
            with suppress(StreamLDAError):  # what opens must be safe to use: kernels check no index
                vectors = loaded.transform(texts[:2])
                assert np.allclose(vectors.sum(axis=1), 1, atol=1e-3), vectors
                loaded.topics()
                loaded.partial_fit(unseen)

    random = np.random.default_rng(0)
    return run, [good[:256], *(random.bytes(48) for _ in range(200))]


TARGETS = {
    "batches": batches_target,
    "records": records_target,
    "dates": dates_target,
    "json": json_target,
    "table": table_target,
    "workbook": workbook_target,
    "parquet": parquet_target,
    "feed": feed_target,
    "markdown": markdown_target,
    "page": page_target,
    "snapshot": snapshot_target,
}
# numba cannot compile instrumented functions, so of the model only its reader is instrumented.
INSTRUMENTED = [
    "stream_lda.articles",
    "stream_lda.model.storage.snapshot",
    "stream_lda.model.storage.state",
    "stream_lda.stream.batches",
    "stream_lda.stream.compression",
    "stream_lda.stream.fetches",
]


def fuzz(name, seconds, folder):
    """Does not return: libFuzzer ends the process."""
    import atheris

    logging.disable()
    run, seeds = TARGETS[name](folder)
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(tuple(INSTRUMENTED)):
            instrument(atheris, module)
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2048", "-seed=1"]
    atheris.Setup([name, str(corpus), *options], atheris.instrument_func(run))
    atheris.Fuzz()


def instrument(atheris, module):
    own = [v for v in vars(module).values() if getattr(v, "__module__", "") == module.__name__]
    methods = [m for value in own if isinstance(value, type) for m in vars(value).values()]
    for function in own + methods:
        if isinstance(function, type(instrument)) and function.__code__.co_filename.endswith(".py"):
            atheris.instrument_func(function)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    parser.add_argument("--within", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    seconds = 5 if arguments.quick else arguments.seconds
    if arguments.within:
        fuzz(arguments.targets[0], seconds, arguments.within)
    failed = False
    for name in arguments.targets:
        with tempfile.TemporaryDirectory() as folder:
            options = [name, f"--seconds={seconds}", f"--within={folder}"]
            command = [sys.executable, "-m", "benchmarks.fuzz", *options]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            failed = True
            print(f"{name}: FAILED\n{done.stdout[-4000:]}\n{done.stderr[-1000:]}")
        else:
            print(f"{name}: no crash. {done.stderr.splitlines()[-1]}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
