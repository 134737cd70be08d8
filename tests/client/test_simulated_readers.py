import time

import numpy as np

from stream_lda.articles import Article
from stream_lda.demo.newswire import newswire
from stream_lda.model import TopicModel
from stream_lda.store.scored import ArticleSummary, ScoredBatch
from tests.store.site import Site


def test_simulated_readers_get_their_subject_among_articles_nobody_has_read(redis_url):
    wire = list(newswire(n=1200))
    texts, subjects = [a["body"] for a in wire], np.array([a["labels"][0] for a in wire])
    site = Site(redis_url)
    site.model = model = TopicModel(n_topics=20, random_state=0).partial_fit(texts)
    site.commit()
    ages = [5 * 86400] * 600 + [0] * 600
    articles = [Article(str(i), published_at=time.time() - age) for i, age in enumerate(ages)]
    summaries = list(map(ArticleSummary.of, articles))
    site.publisher.publish(model, ScoredBatch(summaries, model.score(model.tokenizer.bags(texts))))

    precisions = []
    for subject in sorted(set(subjects[:600])):
        for read in np.flatnonzero(subjects[:600] == subject)[:5]:
            assert site.store.record_read(subject, str(read))
        recommended = [int(id) for id, _ in site.store.recommend(subject, 10)]
        assert min(recommended) >= 600
        assert subjects[recommended[0]] == subject
        # A subject of this feed has only a few stories, and the list above has one of each.
        ranked = site.store.recommend(subject, 10, among=map(str, range(600, 1200)))
        precisions.append(np.mean(subjects[[int(id) for id, _ in ranked]] == subject))
    assert np.mean(precisions) > 0.7  # chance is under 0.1
