import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python():
    """Run a script in a fresh interpreter, and return what it printed."""

    def run(script, env=None):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            capture_output=True,
            text=True,
            env=env,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
