"""Replays each fuzz target's seeds and past findings, without libFuzzer."""

import runpy

import pytest
from support import BUILD, ROOT, run

TARGETS = sorted(source.stem for source in (ROOT / "fuzz" / "targets").glob("*.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_corpus(target, tmp_path):
    runpy.run_path(str(ROOT / "fuzz" / "seeds.py"))["write"](target, tmp_path)
    inputs = sorted(tmp_path.iterdir())
    assert inputs, f"add some inputs to fuzz/corpus/{target}"
    run(BUILD / "fuzzers" / target, *inputs, cwd=tmp_path)
