"""The suite's own rules: a broken runtime, missing data or a sanitizer's report is a failure."""

import json
import os
import sys

import pytest
from support import ROOT, run

TESTS = """
from backends import require
from support import DATA, needs_data

def test_required():
    require("onnx")
    assert False

def test_unasked():
    assert False, "ONNX Runtime is not installed (libonnxruntime.so: undefined symbol)"

@needs_data
def test_data():
    assert DATA.is_dir()
"""


@pytest.mark.parametrize(
    ("was_found", "data", "totals"),
    [(False, None, "0 failed, 3 skipped"), (True, "nowhere", "3 failed, 0 skipped")],
)
def test_only_what_is_absent_is_skipped(tmp_path, was_found, data, totals):
    """In a copy of the helpers, so that there is no data beside it."""
    tests = tmp_path / "copy" / "tests"
    tests.mkdir(parents=True)
    for name in "conftest", "backends", "installed", "support":
        (tests / f"{name}.py").write_text((ROOT / "tests" / f"{name}.py").read_text())
    (tests / "test_some.py").write_text(TESTS)
    module = {"file": "modules/onnx/module.c", "command": r"cc -DRUNTIME_PATH=\"/lib/onnx.so\""}
    (tmp_path / "compile_commands.json").write_text(json.dumps([module] * was_found))
    (tmp_path / "road").write_text("system")
    environment = {name: value for name, value in os.environ.items() if "VINFER" not in name}
    environment |= {"VINFER_BUILD": str(tmp_path)} | ({"VINFER_TEST_DATA": data} if data else {})
    result = run(sys.executable, "-m", "pytest", cwd=tests, env=environment, status=int(was_found))
    assert result.stdout.decode().splitlines()[-1] == f"0 passed, {totals}"


def test_a_sanitizers_report_is_no_ordinary_failure():
    with pytest.raises(AssertionError):
        run("sh", "-c", "echo 'ERROR: AddressSanitizer: overflow' >&2; exit 1", status=1)
