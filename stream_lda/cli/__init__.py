"""The `stream-lda` command. Commands import what they need when they run, to keep help quick."""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import click

from stream_lda.errors import StreamLDAError

# Each is a module of this package with a click command of the same name.
COMMANDS = (
    "run", "serve", "demo", "produce", "train", "infer", "topics", "stories", "check",
    "evaluate", "tune", "report", "rescore", "retract", "rollback",
)  # fmt: skip


class Commands(click.Group):
    """Imports a command's module on demand, and shows our errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"stream_lda.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StreamLDAError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stream-lda")
def main() -> None:
    """Online topic modelling for newsrooms: articles from Kafka, topic vectors to Redis."""
    # The kernels have threads of their own, and those of BLAS only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # by default, collecting takes a third of the time of the imports
    atexit.register(gc.freeze)  # and at the exit, half a second
