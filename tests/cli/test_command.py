"""The FFmpeg form: arguments, the chain, help, pipes, the summary and progress."""

import json
import math
import os
import pty
import re
import select
import subprocess

import numpy as np
import pytest
from backends import require
from media import enlarge, make, pattern, probe, samples, video
from models import Net, noise
from support import DATA, VINFER, ffmpeg, needs_data, vinfer

NET = Net()
RAW_IN = ["-f", "rawvideo", "-pixel_format", "gray", "-video_size", "32x32", "-i", "-"]
RAW_OUT = ["-f", "rawvideo", "-"]
NOWHERE = ["-f", "null", "-"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return NET.save(tmp_path_factory.mktemp("model"), "ir")


# Every pair of values appears, for each backend; the scheduler's own tests have every combination.
@pytest.mark.parametrize("backend", ["native", "openvino"])
@pytest.mark.parametrize("frames", [0, 1, 7, 33])
@pytest.mark.parametrize("batch_size", [1, 4, 1000])
def test_each_frame_comes_out_once_and_in_order(tmp_path, model, backend, frames, batch_size):
    require(backend)
    turn = [0, 1, 7, 33].index(frames) + [1, 4, 1000].index(batch_size)
    options = f"async={turn % 2}:nireq={[1, 4, 1000][turn % 3]}:batch_size={batch_size}"
    chain = f"dnn_processing=dnn_backend={backend}:model={model}:precision=exact:{options}"
    pictures, summary = noise(frames, 32, 32), tmp_path / "summary.json"
    result = vinfer(*RAW_IN, "-vf", chain, "-summary", summary, *RAW_OUT, input=pictures.tobytes())

    made = np.frombuffer(result.stdout, np.uint8).reshape(frames, 64, 64).astype(int)
    for picture, frame in zip(pictures, made, strict=True):
        assert np.abs(frame - NET.apply(picture)).max() <= 1
    report = json.loads(summary.read_text())
    assert (report["frames_in"], report["frames_out"]) == (frames, frames)
    (stats,) = report["filters"]
    assert list(stats) == ["name", "backend", "device", "precision", "isa", "requests", "reused"]
    assert (stats["backend"], stats["requests"]) == (backend, math.ceil(frames / batch_size))


@needs_data
@pytest.mark.parametrize(("is_async", "batch_size"), [(1, 2), (0, 1)])
def test_the_command_that_gave_ffmpeg_batching(tmp_path, is_async, batch_size):
    require("openvino")
    chain = (
        f"dnn_processing=dnn_backend=openvino:model={DATA}/models/process/espcn1080p.xml:input=x:"
        f"output=espcn/prediction:async={is_async}:options=device=CPU&batch_size={batch_size}"
    )
    out = tmp_path / "out.mp4"
    options = ["-frames:v", 3, "-preset", "ultrafast", "-summary", "-", "-y", out]
    result = vinfer("-i", DATA / "media/bunny-540p.mp4", "-vf", chain, *options)
    assert json.loads(result.stdout)["filters"][0]["requests"] == math.ceil(3 / batch_size)
    stream = video(out)
    assert (stream["width"], stream["height"], len(stream["frames"])) == (1920, 1080, 3)


def test_chain_mixes_both_kinds_of_filter(model):
    pictures = noise(3, 32, 32)
    network = f"dnn_processing=model={model}:precision=exact"
    chain = f"[in]crop=16:8:0:0, vflip,{network},hflip,{network}[out]"
    result = vinfer(*RAW_IN, "-vf", chain, *RAW_OUT, input=pictures.tobytes())
    made = np.frombuffer(result.stdout, np.uint8).reshape(3, 32, 64).astype(int)
    for picture, frame in zip(pictures, made, strict=True):
        assert np.abs(frame - NET.apply(NET.apply(picture[7::-1, :16])[:, ::-1])).max() <= 2


@pytest.mark.parametrize(
    "chain",
    [
        r"select='not(mod(n\,2))',scale=w=iw/2:h=-2",
        r"split[a][b];[a]negate[c];[b][c]hstack",
        r"fps=10,crop=w=min(iw\,20):h=16",
        r"sws_flags=neighbor;trim=end_frame=4,setpts=2*PTS",
    ],
)
def test_libavfilter_gives_what_it_gives_in_ffmpeg(chain):
    command = [*pattern(), "-vf", chain, "-fps_mode", "passthrough", *RAW_OUT]
    assert vinfer(*command).stdout == ffmpeg(*command).stdout


def test_a_graph_may_branch_after_a_model(tmp_path):
    chain = "sr=model=fast,split[a][b];[a]palettegen[p];[b][p]paletteuse"
    vinfer(*pattern(3), "-vf", chain, tmp_path / "out.gif")
    stream = video(tmp_path / "out.gif")
    assert (stream["width"], len(stream["frames"])) == (96, 3)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("-i in.mp4 -vf sr=modle=x out.mp4", "model"),
        ("-i in.mp4 -vf sr=batch_size=1001 out.mp4", "1000"),
        ("-i in.mp4 -vf dnn_procesing out.mp4", "did you mean dnn_processing"),
        ("-i in.mp4 -vf scale=widht=3 out.mp4", "did you mean width"),
        ("-i in.mp4 -vf split[a][b];[a]sr[c];[b]hflip out.mp4", "one output"),
        ("-i in.mp4 -presset fast out.mp4", "did you mean -preset"),
        ("-i in.mp4 -crf abc out.mp4", "-crf"),
        ("-i in.mp4 -c:v libx246 out.mp4", "did you mean libx264"),
        ("-i in.mp4 -pix_fmt yuv42p out.mp4", "did you mean yuv42"),
        ("-i in.mp4 -vf sr -c copy out.mp4", "-c:v"),
        ("-i in.mp4 -ss 2 -to 1 out.mp4", "-to"),
        ("-i in.mp4 out.unknown", "-f"),
        ("-i in.mp4 out.mp4 -t", "needs a value"),
        ("-i in.mp4", "no output"),
        ("upscael in.mp4 out.mp4", "did you mean upscale"),
    ],
)
def test_a_wrong_command_line_shows_without_opening_a_file(tmp_path, arguments, said):
    result = vinfer(*arguments.split(), status=2, cwd=tmp_path)
    assert said in result.stderr
    assert not result.stdout and not list(tmp_path.iterdir())


def test_filter_help_has_ffmpegs_layout():
    text = vinfer("-h", "filter=dnn_processing").stdout.decode()
    groups = re.findall(r"^(\w+) AVOptions:$", text, re.MULTILINE)
    assert groups[:2] == ["dnn_processing", "dnn_base"] and "dnn_native" in groups
    layout = r"^   layout {12}<int> {8}\.\.F\.{8} .* \(from 0 to 2\) \(default none\)\n"
    assert re.search(layout + r"     none {12}0 {12}\.\.F\.{8} ", text, re.MULTILINE)


def test_lists_and_version():
    filters = vinfer("-hide_banner", "-filters").stdout.decode()
    for name in ("dnn_processing", "sr", "derain", "dnn_detect", "dnn_classify", "scale"):
        assert len(re.findall(rf"^ .. {name} ", filters, re.MULTILINE)) == 1
    assert re.match(rb"vinfer version \d+\.\d+\.\d+\n", vinfer("-version").stdout)
    assert b"upscale" in vinfer("-h").stdout


@pytest.mark.parametrize("form", ["yuv4mpegpipe", "nut"])
def test_pipes(form):
    stream = ffmpeg(*pattern(4), "-f", form, "-").stdout
    doubled = vinfer("-i", "-", "-vf", "sr=model=fast", "-f", form, "-", input=stream).stdout
    hashes = vinfer("-i", "-", "-f", "framemd5", "-", input=doubled).stdout.decode()
    assert "#dimensions 0: 96x64" in hashes
    assert len(re.findall(r"^0,", hashes, re.MULTILINE)) == 4


def test_live_input_comes_out_without_waiting_for_more():
    command = [VINFER, "-f", "yuv4mpegpipe", "-i", "-", "-vf", "sr=model=fast", *RAW_OUT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as job:
        job.stdin.write(b"YUV4MPEG2 W32 H32 F25:1 Ip A1:1 Cmono\n")
        for picture in noise(3, 32, 32):
            job.stdin.write(b"FRAME\n" + picture.tobytes())
            assert select.select([job.stdout], [], [], 120)[0]
            assert len(job.stdout.read(1 << 16)) == 64 * 64
    assert job.returncode == 0


def test_frame_limit_ends_the_job_while_live_input_waits():
    command = [VINFER, *RAW_IN, "-vf", "sr=model=fast:batch_size=4", "-frames:v", "2", *NOWHERE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as job:
        job.stdin.write(noise(3, 32, 32).tobytes())
        assert job.wait(120) == 0


def test_picture_sequences(tmp_path):
    make(tmp_path / "in%02d.png", *pattern(3))
    (tmp_path / "out2.png").write_text("old")
    enlarge(tmp_path / "in%02d.png", tmp_path / "out%d.png", before=["-framerate", 5])
    assert len(list(tmp_path.iterdir())) == 6
    assert len(samples(tmp_path / "out%d.png", "gray")) == 3 * 96 * 64
    said = enlarge(tmp_path / "in%02d.png", tmp_path / "one.png", status=1)
    assert "-frames:v 1" in said and not (tmp_path / "one.png").exists()


def test_options_reach_encoder_and_muxer(tmp_path):
    out = tmp_path / "out.mp4"
    options = ["-crf", 31, "-movflags", "+faststart", "-s", "64x48", "-aspect", "16:9"]
    result = vinfer(*pattern(3), *options, "-pix_fmt", "yuv444p", "-deadline", "good", out)
    data, (stream,) = out.read_bytes(), probe(out)["streams"]
    assert b"crf=31" in data and data.index(b"moov") < data.index(b"mdat")
    assert (stream["width"], stream["display_aspect_ratio"]) == (64, "16:9")
    assert stream["pix_fmt"] == "yuv444p"
    assert "-deadline had no effect" in result.stderr


def test_progress():
    result = vinfer(*pattern(5), "-progress", "-", *NOWHERE)
    last = dict(line.split("=") for line in result.stdout.decode().splitlines())
    assert (last["frame"], last["out_time_us"], last["progress"]) == ("5", "200000", "end")
    assert not result.stderr


def test_a_terminal_shows_a_bar():
    ours, theirs = pty.openpty()
    command = [VINFER, *RAW_IN, "-frames:v", "4", *NOWHERE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, bufsize=0) as job:
        job.stdin.write(noise(2, 32, 32).tobytes())
        shown = b""
        while not re.search(rb"\[#{10} {10}\]  50% frame=2 fps=\S+ time=\S+ left=", shown):
            assert select.select([ours], [], [], 120)[0] and len(shown) < 20000
            shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
