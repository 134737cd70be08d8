"""How the process runs."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from stream_lda.settings.section import Section


class DaemonSettings(Section):
    role: Literal["both", "learner", "scorer"] = "both"
    """Which of the two loops this process runs."""
    state_dir: Path = Path("state")
    """Where the learner keeps its snapshots."""
    http: str = "127.0.0.1:9464"
    """HOST:PORT for the metrics, the probes and the dashboard. Port 0 takes any free one."""
    snapshot_seconds: PositiveFloat = 30.0
    """How often a model that has changed is saved and handed to the scorers. A shorter
    `model.max_wait_seconds` shortens it, and a young model is saved sooner."""
    max_rejected_share: float = Field(0.95, gt=0.0, le=1.0)
    """Stop when more than this share of recent records is rejected. 1 never stops."""

    @field_validator("http")
    @classmethod
    def _host_and_port(cls, address: str) -> str:
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65536):
            raise ValueError("expected HOST:PORT, such as 127.0.0.1:9464")
        return address
