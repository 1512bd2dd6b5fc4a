"""-live, and sources on the network that stall. Nothing here depends on how fast anything runs."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from media import make, packets, pattern, probe, times, tone, video
from support import BUILD, CRASH, VINFER, vinfer

WITH_SLOW = os.environ | {"VINFER_MODULE_PATH": str(BUILD / "slow-module")}
NO_PROXY = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
PATIENT = ["-live_delay", "1000"]


def contents(path, streams):
    return [(float(item["pts_time"]), item["data_hash"]) for item in packets(path, streams)]


@pytest.mark.parametrize("before_model", ["", "fps=50,"])
def test_a_model_that_hangs_costs_frames_but_no_sound_and_no_time(tmp_path, before_model):
    """The source is far longer than all buffers, and is read while the model stands still."""
    picture = ["-f", "lavfi", "-i", "testsrc=s=50x48:r=50:d=12,format=gray"]
    source = make(tmp_path / "in.nut", *picture, *tone(12), "-c:v", "rawvideo", "-c:a", "mp2")
    (tmp_path / "model").write_text("not a network")
    os.mkfifo(tmp_path / "go")
    chain = f"{before_model}dnn_processing=model=model:dnn_backend=slow:until=go:frame_width=50"
    command = [VINFER, "-live", "-i", "-", "-vf", chain, "-c:v", "rawvideo", "-summary", "sum.json"]
    with (
        ThreadPoolExecutor() as threads,
        subprocess.Popen(
            [*command, "out.nut"],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            env=WITH_SLOW,
        ) as process,
    ):
        try:
            threads.submit(process.stdin.write, source.read_bytes()).result(timeout=300)
            with open(tmp_path / "go", "r+b", buffering=0):
                said = process.communicate(timeout=300)[1].decode()
        finally:
            process.kill()
    assert process.returncode == 0, said
    assert not CRASH.search(said)

    summary = json.loads((tmp_path / "sum.json").read_text())
    kept, all_frames = contents(tmp_path / "out.nut", "v"), contents(source, "v")
    assert summary["frames_in"] == len(all_frames) == 600
    assert summary["frames_out"] == len(kept) < 600
    assert f"dropped {summary['frames_dropped']} " in said
    assert contents(tmp_path / "out.nut", "a") == contents(source, "a")
    assert kept[-1][1] == all_frames[-1][1]
    if not before_model:  # fps fills the gaps of frames that are dropped before it
        assert summary["frames_dropped"] == 600 - len(kept)
        assert kept == [frame for frame in all_frames if frame in kept]


def test_a_receiver_that_hangs_holds_nothing_up(tmp_path):
    picture = ["-f", "lavfi", "-i", "testsrc=s=96x96:r=50:d=8,format=gray"]
    source = make(tmp_path / "in.nut", *picture, *tone(8), "-c:v", "rawvideo", "-c:a", "mp2")
    command = [VINFER, "-live", "-i", "-", "-c:v", "rawvideo", "-f", "nut", "-"]
    with (
        ThreadPoolExecutor() as threads,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        try:
            threads.submit(process.stdin.write, source.read_bytes()).result(timeout=300)
            (tmp_path / "out.nut").write_bytes(process.communicate(timeout=300)[0])
        finally:
            process.kill()
    assert process.returncode == 0
    assert 0 < len(packets(tmp_path / "out.nut", "v")) < 400
    assert contents(tmp_path / "out.nut", "a") == contents(source, "a")


@pytest.mark.parametrize("model", ["sr=model=fast:batch_size=4", "restore,sr=model=fast"])
def test_frames_that_are_in_time_are_all_kept(tmp_path, model):
    data = make(tmp_path / "in.nut", *pattern(10), "-c:v", "rawvideo").read_bytes()
    command = ["-i", "-", "-vf", model, "-f", "framecrc", "-"]
    summary = tmp_path / "summary.json"
    live = vinfer(*PATIENT, "-summary", summary, *command, input=data)
    assert live.stdout == vinfer(*command, input=data).stdout
    assert json.loads(summary.read_text())["frames_dropped"] == 0


def test_a_verb_encodes_with_no_delay_and_a_key_frame_every_two_seconds(tmp_path):
    data = make(tmp_path / "in.nut", *pattern(25, rate=5), "-c:v", "rawvideo").read_bytes()
    out = tmp_path / "out.mkv"
    vinfer("upscale", "-", out, "--model", "fast", "--live", *PATIENT, input=data)
    found = video(out)
    assert found["has_b_frames"] == 0
    keys = [
        time for time, frame in zip(times(out), found["frames"], strict=True) if frame["key_frame"]
    ]
    assert keys == [0, 2, 4]


def test_joining_between_key_frames_is_no_damage(tmp_path):
    data = make(tmp_path / "in.ts", *pattern(30), "-c:v", "libx264", "-g", 10).read_bytes()
    third = int(packets(tmp_path / "in.ts", "v")[3]["pos"])
    out = tmp_path / "out.mkv"
    result = vinfer(*PATIENT, "-f", "mpegts", "-i", "-", out, input=data[third:])
    assert "damaged" not in result.stderr
    assert "no frame" not in result.stderr
    assert len(times(out)) == 20


def test_live_with_a_value_is_still_the_option_of_the_muxer(tmp_path):
    source, out = make(tmp_path / "in.mkv", *pattern(3)), tmp_path / "out.mkv"
    vinfer("-i", source, "-live", "1", out)
    assert "duration" not in probe(out)["format"]


def test_a_folder_is_refused(tmp_path):
    (tmp_path / "in").mkdir()
    make(tmp_path / "in" / "a.mkv", *pattern(1))
    result = vinfer("restore", tmp_path / "in", tmp_path / "out", "--live", status=2)
    assert "cannot take a folder" in result.stderr


@contextmanager
def server(data=None, stalls=True):
    """Gives an address on the loopback. With no data, a client connects and hears nothing."""

    def serve(listener):
        connection = listener.accept()[0]
        with connection:
            connection.sendall(data)
            while stalls and connection.recv(1):
                pass

    with ThreadPoolExecutor() as threads, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(300)
        if data:
            threads.submit(serve, listener)
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("protocol", ["tcp", "http", "rtsp"])
def test_a_server_that_never_answers(tmp_path, protocol):
    with server() as address:
        source = ["-stall_timeout", "0.2", "-i", f"{protocol}://{address}/a"]
        result = vinfer(*source, tmp_path / "out.mkv", status=1, env=NO_PROXY)
    assert "has stalled: timed out after 0.2 s" in result.stderr
    assert "-stall_timeout" in result.stderr
    assert not list(tmp_path.iterdir())


def test_what_came_before_a_stall_is_kept(tmp_path):
    data = make(tmp_path / "in.ts", *pattern(50), *tone(2)).read_bytes()
    out = tmp_path / "out.mkv"
    for seconds in 0.5, 5, 50:  # on a busy machine, the server itself may be too late
        with server(data) as address:
            source = [*PATIENT, "-stall_timeout", seconds, "-i", f"tcp://{address}"]
            said = vinfer(*source, "-vf", "sr=model=fast", out, status=1).stderr
        assert "has stalled" in said
        if out.exists() and len(times(out)) >= 45:
            break
    assert "what came before is kept" in said
    assert len(times(out)) >= 45  # the demuxer holds the last few, not knowing that they are whole


def test_a_source_that_ends_is_no_stall(tmp_path):
    data = make(tmp_path / "in.ts", *pattern(20)).read_bytes()
    with server(data, stalls=False) as address:
        vinfer(*PATIENT, "-stall_timeout", 300, "-i", f"tcp://{address}", tmp_path / "out.mkv")
    assert len(times(tmp_path / "out.mkv")) == 20
