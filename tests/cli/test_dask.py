"""vinfer-dask on real clusters, on the loopback interface."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from detectors import save_ssd
from long_jobs import LOSSLESS, OPEN_GOP, clip, content, finished, folder_of, plan, wait_for
from support import ROOT, VINFER, run, vinfer

DRIVER = [sys.executable, "-m", "vinfer_dask"]
WITH_DRIVER = os.environ | {"PYTHONPATH": str(ROOT / "python")}
FOLDER_BYTE, FIRST_SEGMENT_BYTE = 0, 2  # of the lock file


def start(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen([str(word) for word in command], **options))
    stack.callback(process.kill)
    return process


@pytest.fixture
def cluster(tmp_path_factory):
    """An address and two worker processes, which have neither the driver nor the job's folder."""
    home = tmp_path_factory.mktemp("cluster")
    dask, file = [sys.executable, "-m", "dask"], home / "scheduler.json"
    local = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        start(stack, *dask, "scheduler", *local, "--port", 0, cwd=home)
        alone = ["--nthreads", 1, "--no-nanny", "--local-directory", home]
        workers = [start(stack, *dask, "worker", *local, *alone, cwd=home) for _ in range(2)]
        text = wait_for(
            lambda: file.exists() and file.read_text().endswith("}") and file.read_text()
        )
        yield json.loads(text)["address"], workers


def child_at_segment(worker, first):
    """The id of the worker's vinfer, if that has a segment from `first` on."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = int((process / "stat").read_text().rsplit(") ", 1)[1].split()[1])
            words = (process / "cmdline").read_bytes().split(b"\0")
            if parent == worker.pid and words[1:2] == [b"segment"] and int(words[3]) >= first:
                return int(process.name)
    return None


def has_open(pid, path):
    with suppress(OSError):
        return any(link.readlink() == path for link in Path(f"/proc/{pid}/fd").iterdir())
    return False


def test_a_worker_is_killed(tmp_path, cluster):
    address, workers = cluster
    clip(tmp_path / "in.mp4", *OPEN_GOP, seconds=6, size="160x96")
    command = ["upscale", "in.mp4", "--model", "fast", *LOSSLESS]
    vinfer(*command, "whole.mkv", cwd=tmp_path)
    command += ["-segment_seconds", "0.4", "out.mkv"]
    vinfer("plan", *command, cwd=tmp_path)
    output = tmp_path / "out.mkv"

    with ExitStack() as stack:
        # The test's own locks hold back the join, and the segments from the sixth on.
        lock = stack.enter_context((folder_of(output) / "lock").open("r+"))
        fcntl.lockf(lock, fcntl.LOCK_SH, 1, FOLDER_BYTE)
        fcntl.lockf(lock, fcntl.LOCK_EX, 0, FIRST_SEGMENT_BYTE + 5)
        words = [*DRIVER, "--scheduler", address, "--", VINFER, *command]
        driver = start(stack, *words, cwd=tmp_path, env=WITH_DRIVER, stderr=subprocess.PIPE)
        victim = wait_for(lambda: finished(output) and child_at_segment(workers[0], 5), driver)
        wait_for(lambda: has_open(victim, Path(lock.name)), driver)
        os.kill(victim, signal.SIGSTOP)  # if it outlived its worker, it would never end
        kept = finished(output)
        workers[0].kill()
        wait_for(lambda: not has_open(victim, Path(lock.name)), driver)
        fcntl.lockf(lock, fcntl.LOCK_UN, 0, FIRST_SEGMENT_BYTE)
        wait_for(lambda: len(finished(output)) == 15, driver)
        assert kept.items() <= finished(output).items() and not output.exists()
        lock.close()
        said = driver.communicate(timeout=120)[1].decode()
    assert driver.returncode == 0, said
    assert "15 of 15 segments" in said
    assert content(output) == content(tmp_path / "whole.mkv")
    assert sorted(os.listdir(tmp_path)) == ["in.mp4", "out.mkv", "whole.mkv"]


def test_detection_on_a_local_cluster_goes_on_from_a_folder(tmp_path):
    model = save_ssd(tmp_path / "it's a:model.onnx", (1, 0.9, 0.25, 0.5, 0.75, 0.875))
    command = ["detect", clip(tmp_path / "in.mp4"), "--model", model]
    whole = vinfer(*command).stdout
    command += ["-segment_seconds", 1, "--json", tmp_path / "lines"]
    plan(*command)
    vinfer("segment", 1, *command)
    environment = WITH_DRIVER | {"PATH": str(VINFER.parent)}
    summary = json.loads(run(*DRIVER, "--", *command, "-summary", "-", env=environment).stdout)
    assert (tmp_path / "lines").read_bytes() == whole
    assert (summary["frames_in"], summary["frames_out"]) == (50, 75)
    assert summary["filters"][0]["requests"] >= 50


def test_failures_are_passed_on(tmp_path):
    def drive(*words, status):
        return run(*DRIVER, "--", *words, env=WITH_DRIVER, cwd=tmp_path, status=status).stderr

    job = ["-i", clip(tmp_path / "in.mp4", seconds=1), "out.mkv"]
    assert "hqdn3d cannot run in segments" in drive(VINFER, *job, "-vf", "hqdn3d", status=2)
    assert "cannot run absent/vinfer" in drive("absent/vinfer", *job, status=1)
    said = drive(VINFER, *job, "-vf", "crop=999:999", status=1)
    assert "segment 0 failed" in said and "cannot run 'crop=999:999'" in said
    assert "Traceback" not in said
