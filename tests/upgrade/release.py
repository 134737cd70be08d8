"""The last release's own daemon, commands and client, run from its source in git's history."""

import json
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

from stream_lda.demo.daemon import DaemonProcess, environment_without_settings

COMMIT = "3cb07cf"  # 0.1.0
HERE = Path(__file__).parent


def export(folder):
    """Write the release's package into `folder`. Returns False if git does not have the commit.

    The files get the commit's time, so the kernels that numba has cached there stay valid.
    """
    command = ["git", "archive", COMMIT, "stream_lda"]
    try:
        archive = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, check=True)
    except FileNotFoundError, subprocess.CalledProcessError:
        return False
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return True


class Release:
    """Runs the package in `folder` on a Newsroom's topic, Redis and state directory."""

    def __init__(self, folder, room):
        self._folder, self._room = folder, room

    def daemon(self, **options):
        """Start a daemon. The options replace those of the room's `daemon` section."""
        process = DaemonProcess()
        process.environment = self._environment(options)
        return self._room.enter_context(process)

    def command(self, *arguments):
        return self._python("-m", "stream_lda", *map(str, arguments))

    def client(self, *calls):
        """The results of calls such as `("record_read", "ada", "article-1")`, as JSON has them."""
        url = self._room.sections["redis"]["url"]
        return json.loads(self._python(HERE / "old_client.py", url, json.dumps(calls)))

    def _environment(self, daemon_options):
        sections = self._room.sections | {"daemon": self._room.sections["daemon"] | daemon_options}
        settings = {f"STREAM_LDA_{name.upper()}": json.dumps(v) for name, v in sections.items()}
        return environment_without_settings() | settings | {"PYTHONPATH": str(self._folder)}

    def _python(self, *arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=self._folder,
            env=self._environment({}),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
