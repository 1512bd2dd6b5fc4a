"""Runs the cmocka programs of unit/, and checkasm."""

import subprocess

import pytest
from support import BUILD, ROOT

PROGRAMS = sorted(source.stem for source in (ROOT / "tests" / "unit").glob("test_*.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program, tmp_path):
    # The output is left to pytest, which shows it on a failure.
    status = subprocess.call(
        [BUILD / "unit" / program], cwd=tmp_path, stdin=subprocess.DEVNULL, timeout=600
    )
    assert status == 0


def test_kernels_and_networks_on_every_instruction_set():
    assert subprocess.call([BUILD / "bin" / "checkasm"], timeout=600) == 0
