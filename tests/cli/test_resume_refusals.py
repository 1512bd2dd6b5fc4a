"""What a job in segments refuses, and what it makes of a folder that is damaged, or old."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from detectors import save_ssd
from long_jobs import clip, content, finished, folder_of, plan, planned
from media import samples
from models import save_onnx
from support import ROOT, vinfer

BOX = (1, 0.9, 0.25, 0.5, 0.75, 0.875)
OPTIONS = ["-c:v", "ffv1", "-segment_seconds", "0.4", "-resume"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("source") / "in.mkv", seconds=1.6)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    shutil.copy(source, "in.mkv")


def begin(*command):
    plan(*command)
    vinfer("segment", 1, *command)


def flip_a_bit(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        ("-i - out.mkv", 1, "standard input cannot be read twice"),
        ("-i pipe out.mkv", 1, "pipe cannot be read twice"),
        ("-f lavfi -i testsrc=d=1 out.mkv", 1, "cannot be read twice"),
        ("-i in.mkv -f nut -", 2, "standard output"),
        ("-i in.mkv -f nut pipe", 1, "no regular file"),
        ("-i in.mkv %d.png", 2, "joined into image2"),
        ("-i in.mkv out.gif", 2, "joined into gif"),
        ("-i in.mkv -vf hflip,hqdn3d out.mkv", 2, "hqdn3d cannot run in segments"),
        ("-i in.mkv -vf crop=8:8:n:0 out.mkv", 2, "crop cannot run in segments with x=n"),
        ("-i in.mkv -vf crop=8:8:y=y+1 out.mkv", 2, "y=y+1"),
        ("-i in.mkv -vf derain=model=m:enable=ld(0) out.mkv", 2, "derain cannot run in segments"),
        ("-re -i in.mkv out.mkv", 2, "-re cannot run in segments"),
        ("-live -i in.mkv out.mkv", 2, "-live cannot run in segments"),
        ("-stream_loop 1 -i in.mkv out.mkv", 2, "-stream_loop cannot run in segments"),
        ("-i in.mkv -pass 1 out.mkv", 2, "-pass cannot run in segments"),
        ("-i in.mkv -fps_mode vfr out.mkv", 2, "vfr cannot run in segments"),
        ("-i in.mkv -r 10 -frames:v 5 out.mkv", 2, "use -t"),
        ("-i in.mkv -vf bwdif -frames:v 5 out.mkv", 2, "use -t"),
        ("-i in.mkv -segment_seconds 0 out.mkv", 2, "-segment_seconds"),
        ("-i in.mkv -ss 9 out.mkv", 1, "no frames"),
        ("-i in.mkv -c:a nothing out.mkv", 2, "no audio encoder"),
        ("-i in.mkv -c:v ffv1 out.webm", 1, "cannot write out.webm as webm"),
        ("-i in.mkv -vf sr=model=absent.onnx out.mkv", 1, "absent.onnx"),
        ("upscale in.mkv out.mkv --compare c.png", 2, "--compare"),
        ("detect in.mkv --model m.onnx", 2, "--json"),
    ],
)
def test_refusals_leave_nothing(words, status, reason):
    os.mkfifo("pipe")
    assert reason in vinfer(*words.split(), "-resume", status=status).stderr
    assert sorted(os.listdir()) == ["in.mkv", "pipe"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (["--scale", "4"], "it was upscale --scale 2, and is now upscale --scale 4"),
        (["--model", "standard"], "the model of sr (filter 1) has changed"),
        (["--option", "precision=exact"], "option precision of sr (filter 1) has changed"),
        (["-level", "3"], "-level has changed"),
        (["-t", "1"], "it was not given, and is now 1"),
        (["-segment_seconds", "1"], "it was 0.4, and is now 1"),
        (["-vf", "hflip"], "the chain has changed"),
    ],
)
def test_a_changed_option(change, reason):
    command = ["upscale", "in.mkv", "out.mkv", "--model", "fast", *OPTIONS]
    begin(*command)
    before = finished("out.mkv")
    for step in ([], ["plan"], ["segment", 0], ["join"]):
        assert reason in vinfer(*step, *command, *change, status=1).stderr
    assert finished("out.mkv") == before


def test_changed_files(tmp_path):
    """Each keeps its name, size and time."""
    nodes, shape = [("Conv", ["x", "w"], ["y"])], ("float32", [1, 1, None, None])
    save_onnx(
        tmp_path / "p.onnx", nodes, {"x": shape}, {"y": shape}, {"w": np.ones((1, 1, 1, 1), "f")}
    )
    onnx.save(
        onnx.load("p.onnx"),
        "p.onnx",
        save_as_external_data=True,
        location="p.data",
        size_threshold=0,
    )
    save_ssd(tmp_path / "d.onnx", BOX)
    (tmp_path / "labels").write_text("none\ncat\n")
    chain = "dnn_processing=model=p.onnx,dnn_detect=auto:0.5:labels:model=d.onnx"
    command = ["-i", "in.mkv", "-vf", chain, *OPTIONS, "out.mkv"]
    plan(*command)
    for name, at, reason in [
        ("in.mkv", -200, "the input has changed"),
        ("p.data", 0, "the model of dnn_processing (filter 1) has changed"),
        ("labels", 0, "option labels of dnn_detect (filter 2) has changed"),
    ]:
        stat = os.stat(name)
        flip_a_bit(tmp_path / name, at)
        os.utime(name, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        assert reason in vinfer(*command, status=1).stderr
        assert "has changed" in vinfer("segment", 0, *command, status=1).stderr
        flip_a_bit(tmp_path / name, at)
    assert plan(*command) == [0, 1, 2, 3]


def test_changed_weights_of_an_ir(tmp_path):
    from networks import WRITERS, save_network

    model = save_network(tmp_path / "net", "ir", list(WRITERS["ir"].BLOCKS)[:1], channels=[2])
    command = ["-i", "in.mkv", "-vf", f"dnn_processing=model={model}", *OPTIONS, "out.mkv"]
    plan(*command)
    flip_a_bit(model.with_suffix(".bin"), 0)
    assert "the model of dnn_processing" in vinfer(*command, status=1).stderr


def test_names_and_speed_may_change(tmp_path):
    """The new names are not UTF-8, and nor is a tag."""
    odd = os.fsdecode(b'it\'s "odd": \xff\n')
    model = shutil.copy(ROOT / "train" / "models" / "fast.onnx", "m.onnx")
    options = [*OPTIONS, "-metadata", f"title={odd}"]
    begin("upscale", "in.mkv", "out.mkv", "--model", model, *options)
    for name in ("in.mkv", "out.mkv.vinfer", model):
        os.rename(name, odd + name)
    speed = ["--option", "nireq=2", "--option", "batch_size=3", "-threads", 1, "-y", "-v", "error"]
    names = [f"{odd}in.mkv", f"{odd}out.mkv", "--model", odd + model]
    summary = vinfer("upscale", *names, *options, *speed, "-summary", "-").stdout
    assert json.loads(summary)["frames_in"] == 30


def test_unsound_segments_are_computed_again(tmp_path):
    command = ["-i", "in.mkv", *OPTIONS, "-segment_seconds", "0.2"]
    vinfer(*command, "whole.mkv")
    begin(*command, "-vf", "hflip", "other.mkv")
    for number in plan(*command, "out.mkv"):
        vinfer("segment", number, *command, "out.mkv")
    segments = sorted(folder_of("out.mkv").glob("segment-*"))
    flip_a_bit(segments[0], 900)
    shutil.copy("other.mkv.vinfer/segment-00001", segments[1])
    os.truncate(segments[3], segments[3].stat().st_size - 1)
    os.truncate(segments[4], 0)
    shutil.copy(segments[5], segments[6])
    assert plan(*command, "out.mkv") == [0, 1, 3, 4, 6]
    assert "lacks 5 of its 8" in vinfer("join", *command, "out.mkv", status=1).stderr
    result = vinfer(*command, "out.mkv", "-summary", "-")
    assert result.stderr.count("must be computed again") == 5
    assert json.loads(result.stdout)["frames_in"] == 25
    assert content("out.mkv") == content("whole.mkv")


def test_segments_of_every_length_are_sound():
    """Segment n has n + 1 frames of three bytes, so one ends at each place in a hash's block."""
    second = "floor((sqrt(8*N+1)-1)/2)"
    times = f"settb=1/100,setpts=100*{second}+N-{second}*({second}+1)/2"
    frames = ["-f", "lavfi", "-i", f"color=s=4x2,format=gray,crop=3:1,{times}"]
    vinfer(*frames, "-frames:v", 136, "-c:v", "rawvideo", "in.nut")
    command = ["-i", "in.nut", "-c:v", "rawvideo", "-segment_seconds", 1, "out.nut"]
    for number in plan(*command):
        vinfer("segment", number, *command)
    assert [segment["frames"] for segment in planned("out.nut")] == list(range(1, 17))
    assert plan(*command) == []


def test_a_damaged_or_newer_manifest():
    command = ["-i", "in.mkv", *OPTIONS, "out.mkv"]
    begin(*command)
    manifest = folder_of("out.mkv") / "manifest.json"
    text = manifest.read_text()
    for changed, reason in [
        (text[:100], "delete that file"),
        (text.replace('"frames": 10', '"frames": 11'), "wrong checksum"),
        (text.replace('"version": 2', '"version": 3'), "of version 3"),
    ]:
        manifest.write_text(changed)
        assert reason in vinfer(*command, status=1).stderr
    manifest.unlink()
    assert plan(*command) == [0, 2, 3]


def test_steps_repeated_and_out_of_turn():
    command = ["-i", "in.mkv", *OPTIONS, "out.mkv"]
    for step in (["segment", 0], ["join"]):
        assert "vinfer plan" in vinfer(*step, *command, status=1).stderr
    assert "upscale, detect or the FFmpeg form" in vinfer("plan", "backends", status=2).stderr
    assert plan(*command) == plan("--", "vinfer", *command) == [0, 1, 2, 3]
    assert "are 0 to 3" in vinfer("segment", 4, *command, status=1).stderr
    for number in range(4):
        vinfer("segment", number, *command)
    before = finished("out.mkv")
    vinfer("segment", 2, *command)
    assert finished("out.mkv") == before and plan(*command) == []
    vinfer("join", *command)
    written = os.stat("out.mkv").st_mtime_ns
    for step in (["segment", 0], ["join"]):
        assert "nothing to do" in vinfer(*step, *command).stderr
    assert "add -y" in vinfer("plan", *command, status=1).stderr
    assert os.stat("out.mkv").st_mtime_ns == written
    assert sorted(os.listdir()) == ["in.mkv", "out.mkv"]


def test_damage_in_the_input_is_told_by_the_join(tmp_path):
    source = clip(tmp_path / "in.ts", "-c:v", "mpeg2video", seconds=1.6)
    data = source.read_bytes()
    source.write_bytes(data[: 188 * 30] + data[188 * 34 :])
    command = ["-i", source, *OPTIONS, "out.mkv"]
    assert "without -xerror" in vinfer(*command, "-xerror", status=1).stderr
    for number in plan(*command):
        vinfer("segment", number, *command)
    assert "is damaged or truncated" in vinfer("join", *command).stderr
    vinfer("-i", source, "-c:v", "ffv1", "whole.mkv")
    assert content("out.mkv") == content("whole.mkv")


def test_a_folder_of_version_1_is_finished():
    """The fixture is never to be made again: it stands for the folders that users have."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "folder-v1", ".", dirs_exist_ok=True)
    chain = "hflip,dnn_processing=model=same.onnx:precision=exact"
    command = ["-i", "in.y4m", "-vf", chain, "-c:v", "rawvideo", "-detections", "lines"]
    result = vinfer(*command, "-resume", "-segment_seconds", 1, "-summary", "-", "out.nut")
    assert json.loads(result.stdout)["frames_in"] == 4
    assert np.array_equal(samples("out.nut", "gray"), samples("in.y4m", "gray", "-vf", "hflip"))
    with open("lines") as lines:
        found = [(line["frame"], line["time"]) for line in map(json.loads, lines)]
    assert found == [(frame, frame / 2) for frame in range(8)]
