"""Topic vectors beside those of the MiniLM sentence encoder: the judge's neighbours, and the cost.

Both describe the same unseen articles, and a pool of articles that our model has learned. The
encoder is all-MiniLM-L6-v2 in ONNX Runtime, which reads an article's first 256 word pieces. It is
downloaded from Hugging Face. CPU time is from raw text, on one thread.
"""

import argparse
import time

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer, Truncation

from benchmarks import corpora, judge, rig
from stream_lda import TopicModel

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WORD_PIECES = 256


class MiniLM:
    def __init__(self):
        tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        tokenizer.truncation, tokenizer.padding = Truncation(WORD_PIECES), None
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        weights = hf_hub_download(REPOSITORY, "onnx/model.onnx")
        self.session = onnxruntime.InferenceSession(weights, options)

    def transform(self, texts):
        """The mean of each text's token embeddings. One text at a time needs no padding."""
        vectors = []
        for text in texts:
            ids = np.array([self.tokenizer.encode(text[: 20 * WORD_PIECES]).ids])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors.append(self.session.run(None, inputs)[0][0].mean(axis=0))
        return np.array(vectors)


def compare(name, encoder, n_asked, n_pool):
    corpus = judge.Corpus(corpora.path(name), shuffle=True)
    learned = len(corpus.texts) - min(judge.UNSEEN, len(corpus.texts) // 4)
    ours = TopicModel(100)
    ours.n_jobs = 1
    ours.partial_fit(corpus.texts[:learned])
    labelled = np.flatnonzero(corpus.labels != "")
    asked, pool = labelled[labelled >= learned][:n_asked], labelled[labelled < learned][-n_pool:]
    for label, model in (("stream_lda", ours), ("MiniLM", encoder)):
        began = time.process_time()
        vectors = [model.transform([corpus.texts[i] for i in rows]) for rows in (asked, pool)]
        each = (time.process_time() - began) / (len(asked) + len(pool))
        share = judge.neighbours(vectors[0], corpus.labels[asked], vectors[1], corpus.labels[pool])
        yield {
            "corpus": name,
            "model": label,
            "neighbours": f"{share:.3f}",
            "CPU ms an article": f"{1e3 * each:.3g}",
            "bytes": vectors[0][0].nbytes,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", default=["20newsgroups", "reuters21578", "allsides"])
    parser.add_argument("--quick", action="store_true", help="a tenth of the articles")
    options = parser.parse_args()
    encoder, sizes = MiniLM(), (50, 100) if options.quick else (500, 1000)
    with threadpool_limits(1):
        for name in options.corpus:
            rig.show(name, list(compare(name, encoder, *sizes)))


if __name__ == "__main__":
    main()
