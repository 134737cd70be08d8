"""How the process runs."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from stream_lda.settings.section import Section


class DaemonSettings(Section):
    role: Literal["both", "learner", "scorer"] = "both"
    """Whether this process runs the learner, which updates the model, a scorer, which writes
    vectors to Redis, or both."""
    state_dir: Path = Path("state")
    """Where the learner keeps its snapshots."""
    http: str = "127.0.0.1:9464"
    """HOST:PORT for the metrics, the probes and the dashboard. Port 0 takes any free one."""
    snapshot_seconds: PositiveFloat = 300.0
    """How often a changed model is saved and published to the scorers. It happens sooner if
    `model.max_wait_seconds` is shorter, when a topic is replaced or an editor makes a change, and
    while a new model is growing fast."""
    max_rejected_share: float = Field(0.95, gt=0.0, le=1.0)
    """The daemon stops if more than this share of recent records is rejected. With 1 it never
    does."""

    @field_validator("http")
    @classmethod
    def _host_and_port(cls, address: str) -> str:
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65536):
            raise ValueError("expected HOST:PORT, such as 127.0.0.1:9464")
        return address
