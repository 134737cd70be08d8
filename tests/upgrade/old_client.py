"""A program that uses the release's client: `old_client.py URL CALLS` prints the calls' results."""

import json
import sys
from itertools import islice

from stream_lda.client import TopicStore


def push(store, count):
    """Take events as the push service does. The last of `count` is in hand when it ends."""
    events = store.events("push", from_start=True, timeout=0.1)
    return [event.key for event in islice(events, count)]


if __name__ == "__main__":
    assert not hasattr(TopicStore, "push_audience"), "this is not the release's client"
    with TopicStore(sys.argv[1]) as store:
        results = [
            push(store, *arguments) if name == "push" else getattr(store, name)(*arguments)
            for name, *arguments in json.loads(sys.argv[2])
        ]
    print(json.dumps(results, default=lambda array: array.tolist()))
