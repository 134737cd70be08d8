"""The plain pipeline, which `benchmarks.pipeline` runs beside the daemon.

One loop: buffer a minibatch from Kafka, tokenize with blank spaCy, call scikit-learn's
`partial_fit` and `transform`, write to Redis in one pipeline, commit. The first minibatch
fixes the vocabulary. It uses nothing from stream_lda.
"""

import argparse
import json
import time
from datetime import datetime

import numpy as np
import redis
import spacy
from kafka import KafkaConsumer
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

MINIBATCH = 2048
KEEP_SECONDS = 35 * 86400
FRESH_SECONDS = 6 * 3600


def minibatches(consumer):
    """Full minibatches, and a short one whenever the topic runs dry."""
    batch = []
    while True:
        polled = consumer.poll(
            timeout_ms=500 if batch else 30_000, max_records=MINIBATCH - len(batch)
        )
        batch += [json.loads(record.value) for records in polled.values() for record in records]
        if len(batch) == MINIBATCH or (batch and not polled):
            yield batch
            batch = []


def publish(client, articles, vectors):
    pipeline, now = client.pipeline(transaction=False), time.time()
    leading = np.argsort(-vectors, axis=1)[:, :3].tolist()
    for article, vector, topics in zip(articles, vectors.astype("<f4"), leading, strict=True):
        key, date = f"lda:article:{article['id']}", article.get("published_at")
        published = datetime.fromisoformat(date).timestamp() if date else now
        top = json.dumps([[topic, round(float(vector[topic]), 4)] for topic in topics])
        fields = {"top": top, "published_at": published}
        pipeline.hset(
            key, mapping={"vector": vector.tobytes(), "title": article["title"], **fields}
        )
        pipeline.expire(key, KEEP_SECONDS)
        pipeline.zadd(f"lda:topic:{topics[0]}:articles", {article["id"]: published})
        if now - published < FRESH_SECONDS:
            event = {"type": "new", "id": article["id"], **fields}
            pipeline.xadd("lda:events", event, maxlen=100_000)
    pipeline.execute()


def run(brokers, topic, group, redis_url, n_topics):
    tokenizer = spacy.blank("en").tokenizer

    def words(text):
        return [token.lower_ for token in tokenizer(text) if token.is_alpha and not token.is_stop]

    counter = CountVectorizer(analyzer=words, min_df=2, max_df=0.5, max_features=100_000)
    lda = LatentDirichletAllocation(
        n_topics, batch_size=MINIBATCH, total_samples=1e6, random_state=0
    )
    client = redis.Redis.from_url(redis_url)
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=brokers,
        group_id=group,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    )
    for number, articles in enumerate(minibatches(consumer)):
        texts = [f"{article['title']}\n{article['body']}" for article in articles]
        counts = counter.transform(texts) if number else counter.fit_transform(texts)
        publish(client, articles, lda.partial_fit(counts).transform(counts))
        consumer.commit()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--brokers", "--topic", "--group", "--redis-url"):
        parser.add_argument(name, required=True)
    parser.add_argument("--n-topics", type=int, default=100)
    run(**vars(parser.parse_args()))
