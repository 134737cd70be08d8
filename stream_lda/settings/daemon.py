"""How the process runs."""

from pathlib import Path
from typing import Literal

from stream_lda.settings.section import Section


class DaemonSettings(Section):
    role: Literal["both", "learner", "scorer"] = "both"
    """Which of the two loops this process runs."""
    state_dir: Path = Path("state")
    """Where the learner keeps its snapshots."""
    http: str = "127.0.0.1:9464"
    """HOST:PORT for the metrics, the probes and the dashboard."""
