"""The demo's last act: a simulated reader, whom `stream-lda serve` recommends articles to."""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from typing import Any

from stream_lda.demo.daemon import DaemonProcess
from stream_lda.errors import StreamLDAError

READER = "ada"
READS = 3
PATIENCE_SECONDS = 120.0


class ServeProcess(DaemonProcess):
    name, subcommand = "The recommender", "serve"

    def __init__(self, **sections: Mapping[str, Any]) -> None:
        self.token = secrets.token_hex(8)
        super().__init__(None, serve={"token": self.token}, **sections)
        self._reads_topic = sections["kafka"]["reads_topic"]

    def show_a_reader(
        self, producer: Any, read: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        """Send a read of each article in `read`, given by id and title, and ask what comes next."""
        for name, title in read.items():
            value = json.dumps({"reader": READER, "article": name}).encode()
            producer.send(self._reads_topic, value, READER.encode()).get()
            say(f"A simulated reader reads: {title[:70] or name}")
        self.start()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.metrics().get("serve_reads_total", 0) < len(read):
            if time.monotonic() > deadline:
                raise self.failure("has not taken the reads")
            time.sleep(0.1)
        path, headers = f"/recommend?reader={READER}&n=3", {"Authorization": f"Bearer {self.token}"}
        status, reply = self.get(path, headers)
        if status != 200:
            raise StreamLDAError(f"the recommender answered {status}: {reply}")
        for article in json.loads(reply)["articles"]:
            say(f"Recommended, at {article['score']:.1f}: {article['title'][:70] or article['id']}")
        say(f"Ask again: curl -H 'Authorization: Bearer {self.token}' '{self.url}{path}'")
