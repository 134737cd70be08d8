import shutil
import subprocess

import pytest


@pytest.fixture
def tool(pytestconfig):
    """Run a program in the repository's root, or skip without it. Returns all that it printed."""

    def run(*command):
        if not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]} on PATH")
        result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run
