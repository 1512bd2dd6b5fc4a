"""What graphs and several files promise beyond FFmpeg: models in time, flat memory, outputs that
get their names together, and clear refusals."""

import json
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
from detectors import save_ssd
from graphs import save_doubler
from media import make, packets, pattern, probe, samples, times, tone
from models_in_time import save_blender, save_window
from support import ROOT, VINFER, ffmpeg, run, vinfer


def test_a_window_stays_in_step_with_the_branch_beside_it(tmp_path):
    save_window(tmp_path / "window.onnx", frames=7)
    model = "format=gbrp,dnn_processing=model=window.onnx:batch_size=4"
    vinfer(*pattern(30), "-vf", model, "-c:v", "ffv1", "alone.nut", cwd=tmp_path)
    graph = f"split[plain][x];[x]{model}[made];[plain]format=gbrp[top];[top][made]vstack"
    vinfer(*pattern(30), "-filter_complex", graph, "-c:v", "ffv1", "both.nut", cwd=tmp_path)
    both = samples(tmp_path / "both.nut", "rgb24").reshape(30, 2, -1)
    assert np.array_equal(both[:, 1].ravel(), samples(tmp_path / "alone.nut", "rgb24"))
    assert times(tmp_path / "both.nut") == times(tmp_path / "alone.nut")


@pytest.mark.parametrize("option", ["factor=2", "fps=50"])
def test_interpolated_frames_keep_their_times_in_a_graph(tmp_path, option):
    save_blender(tmp_path / "blend.onnx")
    graph = (
        f"split[plain][x];[x]dnn_interpolate=model=blend.onnx:{option}[made];[made][plain]overlay"
    )
    vinfer(*pattern(5), "-filter_complex", graph, "-c:v", "ffv1", "out.nut", cwd=tmp_path)
    assert times(tmp_path / "out.nut") == pytest.approx([n / 50 for n in range(10)])


def test_a_change_of_size_loses_no_frame(tmp_path):
    parts = [make(tmp_path / f"{s}.h264", *pattern(5, s)).read_bytes() for s in ("48x32", "96x64")]
    (tmp_path / "in.h264").write_bytes(b"".join(parts))
    result = vinfer("-i", "in.h264", "-lavfi", "split,hstack", "out.nut", cwd=tmp_path)
    assert "the frame size changes from 48x32 to 96x64" in result.stderr
    assert len(times(tmp_path / "out.nut")) == 10


def test_untagged_inputs_of_two_sizes_keep_their_samples(tmp_path):
    for name, size in ("small.y4m", "64x48"), ("large.y4m", "1280x48"):
        make(tmp_path / name, *pattern(1, size))
    command = ["-i", "small.y4m", "-i", "large.y4m", "-lavfi", "hstack", "-f", "rawvideo", "-"]
    assert vinfer(*command, cwd=tmp_path).stdout == ffmpeg(*command, cwd=tmp_path).stdout


def test_copied_video_starts_at_the_key_frame_before_an_inputs_start(tmp_path):
    make(tmp_path / "in.mkv", *pattern(40), "-g", "10", "-bf", "0", "-sc_threshold", "0")
    vinfer("-ss", "1", "-i", "in.mkv", "-c", "copy", "copy.mkv", "made.mkv", cwd=tmp_path)
    copied, given = (
        [p["data_hash"] for p in packets(tmp_path / n, "v")] for n in ("copy.mkv", "in.mkv")
    )
    assert copied == given[20:] and len(times(tmp_path / "made.mkv")) == 15


@pytest.mark.parametrize(
    ("when", "keys"), [("0.2,0.1", [0, 3, 5]), ("expr:gte(t,n_forced*0.16)", [0, 4, 8])]
)
def test_key_frames_come_where_they_are_forced(tmp_path, when, keys):
    options = ["-sc_threshold", "0", "-bf", "0", "-force_key_frames", when]
    vinfer(*pattern(), *options, tmp_path / "out.mp4")
    assert [
        n for n, p in enumerate(packets(tmp_path / "out.mp4", "v")) if "K" in p["flags"]
    ] == keys


def test_boxes_follow_the_picture_through_a_graph(tmp_path):
    save_ssd(tmp_path / "m.onnx", (1, 0.9, 0.25, 0.25, 0.75, 0.5))
    graph = "split[a][b];[a]dnn_detect=model=m.onnx:dnn_backend=onnx[d];[d][b]overlay,scale=96:64"
    result = vinfer(*pattern(1), "-lavfi", graph, "-detections", "-", cwd=tmp_path)
    assert json.loads(result.stdout)["objects"][0]["box"] == [24, 16, 48, 16]


def test_the_summary_lists_every_model(tmp_path):
    save_doubler(tmp_path / "m.onnx")
    graph = "split[a][b];[a]dnn_processing=model=m.onnx[x];[b]sr=model=fast[y];[x][y]hstack"
    result = vinfer(*pattern(4), "-lavfi", graph, "-summary", "-", "o.nut", cwd=tmp_path)
    summary = json.loads(result.stdout)
    assert (summary["frames_in"], summary["frames_out"]) == (4, 4)
    assert [entry["name"] for entry in summary["filters"]] == ["dnn_processing", "sr"]


# Each would hold every frame if it read its inputs in the wrong order. SOURCE lasts SECONDS.
PILING = {
    "a branch past a model": "-i SOURCE -lavfi split[p][x];[x]MODEL[m];[m][p]overlay -f null -",
    "a model on the last part": "-i SOURCE -lavfi split[x][y];"
    "[x]trim=end=SECONDS-1,scale=256:256[p];"
    "[y]trim=start=SECONDS-1,setpts=PTS-STARTPTS,MODEL[m];[p][m]concat -f null -",
    "sound that ends early": "-i SOURCE[out0];sine=d=0.1[out1] -f lavfi -i SOURCE "
    "-lavfi [0:v][1:v]hstack;[0:a]volume -f null -",
    "a sparse second output": "-i SOURCE -f lavfi -i SOURCE "
    "-lavfi [0:v]split[x][t];[x][1:v]hstack[v];"
    "[t]select=not(n)[s] -map [v] -f null - -map [s] -f null -",
}


@pytest.mark.parametrize("name", PILING)
def test_frames_do_not_pile_up(tmp_path, monkeypatch, name):
    """1,500 frames take 36 MB. A sanitizer's quarantine would count as use."""
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=1")
    save_doubler(tmp_path / "m.onnx")

    def peak_megabytes(seconds):
        command = PILING[name].replace("MODEL", "dnn_processing=model=m.onnx")
        command = command.replace("SOURCE", f"testsrc2=s=128x128:d={seconds}")
        words = ["-f", "lavfi", *command.replace("SECONDS-1", str(seconds - 1)).split()]
        stopwatch = [sys.executable, "-I", "-S", ROOT / "bench" / "stopwatch.py", "report"]
        run(*stopwatch, VINFER, *words, cwd=tmp_path)
        return float((tmp_path / "report").read_text().split()[1]) / 1024

    assert peak_megabytes(68) - peak_megabytes(8) < 18


@pytest.mark.parametrize(
    "sound", ["-map 0:v -map 1:a", "-map 0:v -map 1:a -c:a flac", "-lavfi [1:a]volume=2"]
)
def test_shortest_cuts_endless_video_at_the_end_of_the_sound(tmp_path, sound):
    endless = ["-f", "lavfi", "-i", "testsrc=s=48x32"]
    vinfer(*endless, *tone(1), *sound.split(), "-shortest", tmp_path / "out.nut")
    assert len(times(tmp_path / "out.nut")) == 25


@pytest.mark.parametrize(
    "sound", ["-f lavfi -i anullsrc", "-f lavfi -i sine=d=0.1 -af apad", "-lavfi sine"]
)
def test_shortest_cuts_endless_sound_at_the_end_of_the_video(tmp_path, sound):
    vinfer(*pattern(50), *sound.split(), "-c:a", "pcm_s16le", "-shortest", tmp_path / "out.nut")
    last = packets(tmp_path / "out.nut", "a")[-1]
    assert 1.9 < float(last["pts_time"]) < 2 and len(times(tmp_path / "out.nut")) == 50


def test_a_failure_in_one_output_leaves_all_as_they_were(tmp_path):
    (tmp_path / "old.mkv").write_text("old")
    result = vinfer(*pattern(), "-y", "old.mkv", "new.mkv", "one.png", status=1, cwd=tmp_path)
    assert "one.png holds one picture" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.mkv": "old"}


def start_on_a_pipe(folder, *outputs):
    """Gives the process once its first frames are through, with its input still open."""
    command = [VINFER, "-y", "-f", "rawvideo", "-s", "48x32", "-pix_fmt", "gray", "-i", "-"]
    command += [*outputs, "-flush_packets", "1", "-f", "rawvideo", "-"]
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    process = subprocess.Popen(command, cwd=folder, **pipes)
    process.stdin.write(bytes(48 * 32 * 30))
    process.stdin.flush()
    assert process.stdout.read(48 * 32)
    return process


def test_a_name_that_cannot_be_taken_undoes_the_others(tmp_path):
    (tmp_path / "old.mkv").write_text("old")
    with start_on_a_pipe(tmp_path, "old.mkv", "new.mkv", "blocked.mkv") as process:
        (tmp_path / "blocked.mkv").mkdir()
        said = process.communicate(timeout=300)[1].decode()
    assert process.returncode == 1 and "cannot write blocked.mkv" in said
    assert sorted(os.listdir(tmp_path)) == ["blocked.mkv", "old.mkv"]
    assert (tmp_path / "old.mkv").read_text() == "old"


def test_a_signal_leaves_all_outputs_or_none(tmp_path):
    with start_on_a_pipe(tmp_path, "a.mkv", "-vf", "hflip", "b.mkv") as process:
        process.send_signal(signal.SIGINT)
        process.stdout.read()
        assert process.wait(timeout=300) == 130
    assert sorted(os.listdir(tmp_path)) in ([], ["a.mkv", "b.mkv"])
    assert all(times(path) for path in tmp_path.iterdir())


def test_a_graph_in_a_file_may_have_a_bom_and_crlf(tmp_path):
    (tmp_path / "graph.txt").write_bytes("\ufeffsplit [a][b];\r\n[a][b] hstack\r\n".encode())
    vinfer(*pattern(2), "-filter_complex_script", "graph.txt", "out.nut", cwd=tmp_path)
    assert probe(tmp_path / "out.nut")["streams"][0]["width"] == 96


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make(tmp_path_factory.mktemp("clip") / "in.mkv", *pattern(3), *tone(0.1))


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("-lavfi sr -resume o.mkv", 2, "-resume cannot work with -filter_complex"),
        ("-i IN -resume o.mkv", 2, "-resume cannot work with a second input"),
        ("-resume o.mkv p.mkv", 2, "-resume cannot work with a second output"),
        ("-vf split[a][b];[a]sr[c];[c][b]overlay -resume o.mkv", 2, "-resume cannot work with a b"),
        ("-lavfi sr[large] o.mkv", 2, "nothing takes the output [large]"),
        ("-lavfi sr[large] -map [lrage] o.mkv", 2, "did you mean large"),
        ("-lavfi sr[v] -map [v] o.mkv -map [v] p.mkv", 2, "split"),
        ("-lavfi sr[x];[x][x]hstack o.mkv", 2, "used twice"),
        ("-lavfi [1:v]sr o.mkv", 2, "there is no input 1"),
        ("-lavfi [0:a]sr o.mkv", 1, "takes video"),
        ("-lavfi overlay o.mkv", 2, "no video stream is left for input 2 of overlay"),
        ("-lavfi [0][back]overlay,split[x][y];[y]sr[back] -map [x] o.mkv", 2, "loop"),
        ("-lavfi split[a][b];[a]sr[c];[c][b]hstack o.mkv", 1, "on 48x32 yuv420p, 96x64 yuv420p"),
        ("-lavfi sr=modle=x o.mkv", 2, "model"),
        ("-lavfi hstak o.mkv", 2, "did you mean hstack"),
        ("-lavfi volume -c:a copy o.mkv", 2, "must be encoded"),
        ("-lavfi volume o.gif", 2, "holds no sound"),
        ("-disposition:a defualt o.mkv", 2, "default+forced"),
        ("-force_key_frames soon o.mkv", 2, "not a time"),
        ("-map 1 o.mkv", 2, "there is no input 1"),
        ("o.mkv ./o.mkv", 2, "named for two outputs"),
        ("-y o.mkv IN", 1, "same file as the input"),
        ("-vn -an o.mkv", 1, "no stream for o.mkv"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, clip, arguments, status, said):
    words = [clip if word == "IN" else word for word in shlex.split(arguments)]
    assert said in vinfer("-i", clip, *words, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
