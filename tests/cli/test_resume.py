"""Jobs in segments give what an unbroken run gives, however they are cut and interrupted."""

import json
import os
import random
import signal
import subprocess
import time

import numpy as np
import pytest
from detectors import parse, raw, save_model, ssd_rows
from long_jobs import (
    LOSSLESS,
    OPEN_GOP,
    clip,
    content,
    finished,
    folder_of,
    in_steps,
    plan,
    planned,
    unfinished,
    wait_for,
)
from media import make, packets, pattern, samples, times
from support import VINFER, vinfer

SR = ["-vf", "sr=model=fast"]
SHORT = ["-segment_seconds", "0.7"]
UNEVEN = ["-vf", r"select=lt(mod(n\,11)\,4)+gt(n\,50)", "-fps_mode", "passthrough"]
FIELDS = ["-vf", "setfield=tff", "-flags", "+ilme+ildct", "-c:v", "mpeg2video", "-bf", "2"]
REFRESH = ["-c:v", "libx264", "-x264-params", "intra-refresh=1:keyint=12:bframes=0"]


def start(*command):
    return subprocess.Popen([str(word) for word in (VINFER, *command)], stdin=subprocess.DEVNULL)


def compare_with_unbroken(folder, command, suffix=".mkv"):
    """In one process, and in one for each segment. Gives what the latter said."""
    whole, resumed, stepped = (folder / f"{name}{suffix}" for name in "abc")
    vinfer(*command, whole)
    vinfer(*command, *SHORT, "-resume", resumed)
    count, said = in_steps(*command, *SHORT, "-v", "verbose", stepped)
    assert count > 1
    wanted = content(whole)
    assert content(resumed) == wanted
    assert content(stepped) == wanted
    assert not list(folder.glob("*.vinfer")) + list(folder.glob(".vinfer*"))
    return said


@pytest.mark.parametrize(
    ("name", "options", "seeks"),
    [
        ("open-gop.mp4", OPEN_GOP, True),
        ("uneven.mkv", [*UNEVEN, *OPEN_GOP, "-output_ts_offset", "7.3"], True),
        ("no-index.ts", OPEN_GOP, True),
        ("refresh.mkv", REFRESH, False),
        ("no-times.h264", OPEN_GOP, False),
        ("decoding-times.avi", OPEN_GOP, False),
    ],
)
def test_inputs(tmp_path, name, options, seeks):
    source = clip(tmp_path / name, *options)
    said = compare_with_unbroken(tmp_path, ["-i", source, *SR, *LOSSLESS, "-xerror"])
    assert ("is decoded from" in said) == seeks


def test_recordings_end_to_end_with_a_new_size(tmp_path):
    parts = [clip(tmp_path / f"{s}.ts", *OPEN_GOP, seconds=1, size=s) for s in ("48x32", "64x48")]
    source = tmp_path / "both.ts"
    source.write_bytes(b"".join(part.read_bytes() for part in parts))
    compare_with_unbroken(tmp_path, ["upscale", source, "--model", "fast", *LOSSLESS])


def test_numbered_pictures(tmp_path):
    source = make(tmp_path / "%02d.png", *pattern(30))
    compare_with_unbroken(tmp_path, ["-i", source, *SR], ".y4m")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["-ss", "1.13", "-t", "1.5"], []),
        ([], ["-ss", "1.13", "-to", "2.5"]),
        (["-ss", "0.3"], ["-frames:v", "41"]),
        (["-r", "50"], ["-shortest"]),
    ],
)
def test_parts_of_the_input(tmp_path, before, after):
    source = clip(tmp_path / "in.mp4", *OPEN_GOP)
    compare_with_unbroken(tmp_path, [*before, "-i", source, *SR, *after, *LOSSLESS])


def test_upscale_deinterlaces_across_seams(tmp_path):
    source = clip(tmp_path / "in.mkv", *FIELDS, seconds=2)
    said = compare_with_unbroken(tmp_path, ["upscale", source, "--model", "fast", *LOSSLESS])
    assert "deinterlacing" in said


def test_a_frame_for_each_field_and_a_moving_crop(tmp_path):
    source = clip(tmp_path / "in.mkv", *FIELDS, seconds=2)
    chain = "sr=model=fast,yadif=1,crop=40:40:t*9:0"
    compare_with_unbroken(tmp_path, ["-i", source, "-vf", chain, *LOSSLESS])


def test_other_streams_and_tags(tmp_path):
    (tmp_path / "s.srt").write_text("1\n00:00:00,500 --> 00:00:01,600\nacross a seam\n")
    chapter = "[CHAPTER]\nTIMEBASE=1/10\nSTART=3\nEND=15\ntitle=One\n"
    (tmp_path / "tags").write_text(f";FFMETADATA1\ntitle=Film\n{chapter}")
    extras = ["-i", tmp_path / "s.srt", "-i", tmp_path / "tags", "-map_metadata", "3"]
    font = ["-attach", tmp_path / "s.srt", "-metadata:s:t", "mimetype=text/plain"]
    tags = ["-colorspace", "bt2020nc", "-color_trc", "smpte2084", "-aspect", "2:1"]
    source = clip(tmp_path / "in.mkv", *extras, *font, *tags, *LOSSLESS, seconds=2)
    compare_with_unbroken(tmp_path, ["-i", source, *SR, *LOSSLESS, "-c:a", "flac"])
    assert len(content(tmp_path / "c.mkv")["streams"]) == 4


def test_side_data_of_stream_and_packets(tmp_path):
    """A rotation is the stream's, and WebM's alpha travels beside each packet."""
    plain = clip(tmp_path / "plain.mp4", "-an", seconds=1).read_bytes()
    upright, turned = (
        np.array(matrix, ">i4").tobytes()
        for matrix in ([65536, 0, 0, 0, 65536, 0], [0, 65536, 0, -65536, 0, 0])
    )
    at = plain.rindex(upright)
    (tmp_path / "in.mp4").write_bytes(plain[:at] + turned + plain[at + len(turned) :])
    compare_with_unbroken(
        tmp_path, ["-noautorotate", "-i", tmp_path / "in.mp4", "-c:v", "png"], ".mov"
    )
    assert content(tmp_path / "c.mov")["streams"][0]["side_data_list"][0]["rotation"] == -90

    chain = "format=yuva420p,geq=lum=p(X\\,Y):cb=128:cr=128:a=X*5+T*9"
    output = tmp_path / "alpha.webm"
    vinfer("-i", tmp_path / "plain.mp4", "-vf", chain, "-lossless", 1, "-resume", *SHORT, output)
    assert all("side_data_list" in packet for packet in packets(output, "v"))


def test_lossless_h264_in_a_container_that_counts_from_its_first_dts(tmp_path):
    command = ["-i", clip(tmp_path / "in.mp4", "-an", seconds=1), "-c:v", "libx264", "-qp", 0]
    compare_with_unbroken(tmp_path, command, ".ts")


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
def test_reordered_frames_keep_their_times(tmp_path, monkeypatch, codec):
    """Each segment has its own thread count, which x265 writes into its headers."""
    if codec == "libx265":
        monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # x265 3.5 leaks its parameters
    source = clip(tmp_path / "in.mp4", *UNEVEN, "-frames:v", 26, size="64x64")
    whole, output = tmp_path / "whole.mp4", tmp_path / "out.mp4"
    command = ["-i", source, *SR, "-c:v", codec, "-bf", "2", "-b:v", "2M"]
    vinfer(*command, whole)
    for number in plan(*command, *SHORT, output):
        vinfer("segment", number, *command, *SHORT, "-threads", 1 + number % 2, output)
    vinfer("join", *command, *SHORT, output)
    assert times(output) == times(whole)
    made, wanted = ([p["dts"] for p in packets(path, "v")] for path in (output, whole))
    assert np.array_equal(np.diff(made[2:]), np.diff(wanted[2:]))
    assert np.abs(samples(output, "gray") - samples(whole, "gray")).mean() < 4


def test_one_run_fills_several_gaps(tmp_path):
    source = clip(tmp_path / "in.mkv", *FIELDS, "-g", 6)
    whole, output, summary = tmp_path / "whole.mkv", tmp_path / "out.mkv", tmp_path / "summary"
    command = ["upscale", source, "--model", "fast", *LOSSLESS]
    vinfer(*command, whole)
    command += [output, "--resume", "-segment_seconds", "0.4"]
    assert plan(*command) == list(range(8))
    for number in (0, 1, 3, 4, 5, 7):
        vinfer("segment", number, *command)
    said = vinfer(*command, "-summary", summary, "-v", "verbose").stderr
    assert content(output) == content(whole)
    assert (said.count(" runs on "), said.count("is decoded from")) == (1, 2)
    report = json.loads(summary.read_text())
    assert (report["frames_in"], report["frames_out"]) == (20, 75)


@pytest.fixture(scope="module")
def long_job(tmp_path_factory):
    """A command without its output, and what it gives unbroken."""
    folder = tmp_path_factory.mktemp("long")
    source = clip(folder / "in.mp4", *OPEN_GOP, seconds=8, size="160x96")
    command = ["-i", source, *SR, *LOSSLESS]
    vinfer(*command, folder / "whole.mkv")
    return [*command, "-resume", "-segment_seconds", "0.4"], content(folder / "whole.mkv")


def hold_back_the_end(output):
    """The join writes its receipt just before the rename, and waits for ever if that is a pipe. So
    however late a signal comes, the job is not over."""
    folder_of(output).mkdir()
    os.mkfifo(receipt := folder_of(output) / "receipt")
    return receipt


@pytest.mark.parametrize("seed", [1, 2])
def test_killed_at_random_moments(tmp_path, long_job, seed):
    command, wanted = long_job
    output, summary, chance = tmp_path / "out.mkv", tmp_path / "summary", random.Random(seed)
    receipt = hold_back_the_end(output)
    kept, stranded = {}, set()

    def kill_after(moment):
        with start(*command, output, "-summary", summary) as process:
            try:
                wait_for(moment, process)
                time.sleep(chance.uniform(0, 0.02))
            finally:
                process.kill()
        assert process.returncode == -signal.SIGKILL
        assert [path.name for path in tmp_path.iterdir()] == ["out.mkv.vinfer"]
        assert kept.items() <= finished(output).items()
        kept.update(finished(output))
        stranded.update(unfinished(output))

    kill_after(lambda: True)
    for count in sorted(chance.sample(range(1, 20), 5)):
        kill_after(lambda count=count: len(finished(output)) >= count)
    for _ in range(2):
        kill_after(lambda: len(finished(output)) == 20 and set(unfinished(output)) - stranded)
    receipt.unlink()
    vinfer(*command, output, "-summary", summary)
    assert json.loads(summary.read_text())["frames_in"] == 0
    assert content(output) == wanted
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.mkv", "summary"]


def test_killed_between_the_rename_and_the_removal(tmp_path, long_job):
    """The pipe hands over the receipt, and a stranger's file keeps the folder."""
    command, wanted = long_job
    output = tmp_path / "out.mkv"
    receipt = hold_back_the_end(output)
    (folder_of(output) / "notes").write_text("mine")
    with start(*command, output) as process:
        wait_for(lambda: finished(output), process)
        text = receipt.read_text()
    assert [path.name for path in folder_of(output).iterdir()] == ["notes"]
    (folder_of(output) / "notes").unlink()
    receipt.write_text(text)
    assert "add -y" in vinfer(*command, "-an", output, status=1).stderr
    vinfer(*command, output)
    assert content(output) == wanted and not folder_of(output).exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_only_the_folder(tmp_path, long_job, number):
    command, wanted = long_job
    output, summary = tmp_path / "out.mkv", tmp_path / "summary"
    output.write_text("old")
    receipt = hold_back_the_end(output)
    with start(*command, "-y", output) as process:
        wait_for(lambda: len(finished(output)) >= 3, process)
        process.send_signal(number)
        reader = os.open(receipt, os.O_RDONLY | os.O_NONBLOCK)
    os.close(reader)
    assert process.returncode == 128 + number and output.read_text() == "old"
    receipt.unlink()
    left = sum(
        item["frames"] for i, item in enumerate(planned(output)) if i not in finished(output)
    )
    vinfer(*command, "-y", output, "-summary", summary)
    assert json.loads(summary.read_text())["frames_in"] == left
    assert content(output) == wanted


def test_runs_at_once(tmp_path, long_job):
    command, wanted = long_job
    output = tmp_path / "out.mkv"
    receipt = hold_back_the_end(output)
    with start(*command, output) as first:
        try:
            wait_for(lambda: finished(output), first)
            assert "another vinfer is at work" in vinfer(*command, output, status=1).stderr
        finally:
            first.kill()
    receipt.unlink()
    (folder_of(output) / "segment-00000").unlink()
    summaries = [tmp_path / f"{i}.json" for i in range(3)]
    rivals = [start("segment", 0, *command, output, "-summary", path) for path in summaries]
    assert [rival.wait() for rival in rivals] == [0, 0, 0]
    assert sorted(json.loads(path.read_text())["frames_in"] for path in summaries) == [0, 0, 10]
    vinfer(*command, output)
    assert content(output) == wanted


@pytest.fixture
def detection(tmp_path):
    """A command that follows one box, which moves as the frames grow brighter."""
    gains = {"rows": np.array([[[[0, 0, 0, 0.001, 0, 0.001, 0]]]])}
    rows = {"rows": ssd_rows((1, 0.9, 0.1, 0.2, 0.5, 0.8))}
    frames = np.arange(50).reshape(-1, 1, 1, 1) * np.full((1, 64, 96, 3), 5)
    return [
        "detect",
        *raw(frames, tmp_path),
        "--model",
        save_model(tmp_path / "m.onnx", rows, gains),
    ]


def test_detections(tmp_path, detection):
    whole = vinfer(*detection).stdout
    in_steps(*detection, *SHORT, "--json", tmp_path / "lines")
    assert (tmp_path / "lines").read_bytes() == whole
    assert len({line["objects"][0]["box"][0] for line in parse(whole)}) > 10


def test_tracks_go_on_across_seams(tmp_path, detection):
    """And do so alike in one process and in several, in the lines and in the drawing."""
    command = [*detection, "--track", "--every", 4, *SHORT, *LOSSLESS]
    one, many = ([*("--json", tmp_path / n), *("--draw", tmp_path / f"{n}.mkv")] for n in "ab")
    vinfer(*command, "--resume", *one)
    in_steps(*command, *many)
    lines = parse((tmp_path / "a").read_bytes())
    assert lines == parse((tmp_path / "b").read_bytes())
    assert content(tmp_path / "a.mkv") == content(tmp_path / "b.mkv")
    assert [line["frame"] for line in lines] == list(range(50))
    assert [line["objects"][0]["track"] for line in lines] == [1] * 50
