"""Do new subjects get topics, do replacements die out, and do seeded topics last?"""

import argparse

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks import corpora, rig
from stream_lda import TopicModel

# Two small subjects of allsides, by its own labels, and seeds that an editor might give.
SEEDS = {
    "marijuana_legalization": ["marijuana", "cannabis", "legalization"],
    "sports": ["nfl", "football", "athletes"],
}


def tokenized(name, shuffle):
    articles = list({article["body"]: article for article in corpora.load(name)}.values())
    if shuffle:
        np.random.default_rng(0).shuffle(articles)
    bags = TopicModel().tokenizer.bags([f"{a['title']}\n{a['body']}" for a in articles])
    return bags, np.array([article["labels"][0] for article in articles])


def new_subject(bags, labels, group, seed):
    """Learn 12,288 posts without the group, then 2,048 of which 200 are from it."""
    own, others = np.flatnonzero(labels == group), np.flatnonzero(labels != group)
    model, unseen = TopicModel(100, seed), bags.take(others[14_336:16_336])
    model.learn(bags.take(others[:12_288]))
    before = model.score(unseen).vectors
    minibatch = np.random.default_rng(seed).permutation([*others[12_288:14_136], *own[:200]])
    replaced = model.learn(bags.take(minibatch)).replaced
    after, shares = model.score(unseen).vectors, model.score(bags.take(own[200:])).vectors.mean(0)
    topic, cosines = shares.argmax(), (normalize(before) * normalize(after)).sum(axis=1)
    return shares[topic], after[:, topic].mean(), cosines.mean(), topic in replaced


def new_subjects(bags, labels, groups, seeds):
    figures = {g: np.mean([new_subject(bags, labels, g, s) for s in seeds], axis=0) for g in groups}
    figures["mean"] = np.mean(list(figures.values()), axis=0)
    names = "its share of the group", "of other posts", "their cosine", "a new topic"
    rows = [
        {"group left out": group} | {n: f"{x:.3f}" for n, x in zip(names, row, strict=True)}
        for group, row in figures.items()
    ]
    rig.show("A new subject", rows)


def replacements(name, bags):
    model = TopicModel(100)
    batches = (bags.take(slice(start, start + 2048)) for start in range(0, len(bags), 2048))
    print(f"Replaced in each minibatch of {name}:", [len(model.learn(b).replaced) for b in batches])


def seeded(runs):
    """A subject has its topic if that topic holds the most of the articles with its label."""
    bags, labels = tokenized("allsides", shuffle=False)
    rows = []
    for seed in range(runs):
        guided, plain = TopicModel(100, seed, seeds=SEEDS), TopicModel(100, seed)
        row = {"run": seed}
        guided.learn(bags)
        plain.learn(bags)
        for topic, label in enumerate(SEEDS):
            articles = bags.take(labels == label)
            ours, theirs = (m.score(articles).vectors.mean(axis=0) for m in (guided, plain))
            found = "yes" if ours.argmax() == topic else "NO"
            row[label] = f"{found} {ours[topic]:.2f} {' '.join(guided.topics()[topic].words[:5])}"
            row[f"unseeded {topic}"] = f"{theirs.max():.2f} {plain.topic_names[theirs.argmax()]}"
        rows.append(row)
    rig.show("Seeded topics after all of allsides", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="three groups, and one seed")
    quick = parser.parse_args().quick
    bags, labels = tokenized("20newsgroups", shuffle=True)
    new_subjects(bags, labels, np.unique(labels)[:: 7 if quick else 1], range(1 if quick else 3))
    replacements("shuffled 20newsgroups", bags)
    replacements("shuffled allsides", tokenized("allsides", shuffle=True)[0])
    seeded(1 if quick else 10)


if __name__ == "__main__":
    main()
