"""Where the programs and data are, and how tests run them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("VINFER_BUILD", ROOT / "build")).resolve()
VINFER = BUILD / "bin" / "vinfer"
DATA = Path(os.environ.get("VINFER_TEST_DATA", ROOT.parent / "shared" / "data"))

# Data that was asked for and is not there fails the tests that need it.
HAS_DATA = "VINFER_TEST_DATA" in os.environ or DATA.is_dir()
needs_data = pytest.mark.skipif(not HAS_DATA, reason="set VINFER_TEST_DATA to the test data")

# A sanitizer's report, or death by a signal. The former exits with 1, as an ordinary error does.
CRASH = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+: runtime error: |^exit -\d")


def run(*command, status=0, **options):
    """Runs a program and checks its exit status. Gives stdout as bytes and stderr as text."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", 600)
    result = subprocess.run([str(word) for word in command], capture_output=True, **options)
    result.stderr = result.stderr.decode(errors="replace")
    if result.returncode:
        print(result.stderr)  # whole, for a failure's report: pytest shortens what it compares
    assert result.returncode == status, f"exit {result.returncode}: {result.stderr}"
    assert not CRASH.search(result.stderr), result.stderr
    return result


def vinfer(*arguments, **options):
    return run(VINFER, *arguments, **options)


def ffmpeg(*arguments, **options):
    """The ffmpeg that belongs to the libraries under test; `make test` puts it on the PATH."""
    return run("ffmpeg", "-v", "error", "-y", *arguments, **options)
