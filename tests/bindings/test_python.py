"""The Python package, on this build's library. Its checks run in a process of their own, since the
runtimes that it loads may not share one with those of other tests."""

import os
import sys

from hosts import needs
from support import BUILD, ROOT, run

LIBRARY = BUILD / "lib" / "libvinfer.so"
pytestmark = needs(LIBRARY)


def test_the_package(tmp_path):
    environment = os.environ | {"VINFER_LIBRARY": str(LIBRARY), "PYTHONPATH": str(ROOT / "python")}
    checks = ROOT / "tests" / "bindings" / "python_checks.py"
    pytest = sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "--no-header"
    run("sh", "-c", '"$@" >&2', "sh", *pytest, f"--basetemp={tmp_path}", checks, env=environment)
