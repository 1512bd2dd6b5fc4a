"""Folders that the first release began are finished as it finished them."""

import json
import shutil

import numpy as np
import pytest
from media import samples, times, video
from old_jobs import FROZEN, JOBS, command
from support import ROOT, run, vinfer


@pytest.fixture
def wanted(name, tmp_path, monkeypatch):
    """Enters a copy of the job's files, and gives the path of the release's result."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FROZEN / "inputs", ".", dirs_exist_ok=True)
    shutil.copytree(FROZEN / "jobs" / name, ".", dirs_exist_ok=True)
    (path,) = (tmp_path / "finished").iterdir()
    return path


def assert_same(wanted):
    made = wanted.parent.parent / wanted.name
    if made.suffix == ".jsonl":
        assert made.read_text() == wanted.read_text()
        return
    forms = [
        [video(path)[key] for key in ("pix_fmt", "width", "height")] for path in (made, wanted)
    ]
    assert forms[0] == forms[1] and times(made) == times(wanted)
    dtype = np.uint16 if "10" in forms[0][0] else np.uint8
    error = np.abs(np.subtract(*(samples(p, forms[0][0], dtype=dtype) for p in (made, wanted))))
    # Another CPU's kernels round some samples the other way.
    assert error.max() <= 2 and error.mean() < 0.15


@pytest.mark.parametrize("name", JOBS)
def test_resumed(name, wanted):
    kept = len(list(wanted.parent.parent.glob("*.vinfer/segment-*")))
    result = vinfer(*command(name), "-summary", "-")
    summary = json.loads(result.stdout)
    assert (summary["frames_in"] < summary["frames_out"]) == bool(kept)
    assert_same(wanted)
    if name == "10-bit":
        assert summary["filters"][0]["precision"] == "f32"


@pytest.mark.parametrize("name", ["x3", "tracks"])
def test_in_steps(name, wanted):
    numbers = vinfer("plan", *command(name)).stdout.split()
    assert numbers[0] == b"1"
    for number in numbers:
        vinfer("segment", int(number), *command(name))
    vinfer("join", *command(name))
    assert_same(wanted)


@pytest.mark.parametrize("name", ["standard"])
def test_memory_may_change_but_not_the_job(name, wanted):
    assert "has changed" in vinfer(*command(name), "--model", "fast", status=1).stderr
    vinfer(*command(name), "--option", "memory=64Mi")
    assert_same(wanted)


def test_no_built_in_model_changes_unnoticed():
    """Folders know a built-in model by its content. Before you change SHA256SUMS, keep weights that
    were released under a new name, and give the folders that were begun with them a way to it."""
    folder = ROOT / "train" / "models"
    names = [path.name for path in folder.glob("*.onnx")]
    found = run("sha256sum", *names, cwd=folder).stdout.decode()
    assert set(found.splitlines()) == set((folder / "SHA256SUMS").read_text().splitlines())
