import contextlib
import json

from kafka import KafkaProducer


def kafka_settings(kafka, topic):
    return {
        "brokers": kafka.address,
        "client": kafka.client_options,
        "topic": topic,
        "group": topic,
    }


def send(kafka, topic, articles):
    producer = KafkaProducer(bootstrap_servers=kafka.address, **kafka.client_options)
    with contextlib.closing(producer):
        for article in articles:
            producer.send(topic, json.dumps(article).encode())
        producer.flush()
