"""The GStreamer element, in gst-launch-1.0 and, for seeks and metadata, in drive_gstreamer.c."""

import json
import os
import re
from urllib.parse import quote

import pytest
from hosts import (
    FILTERS,
    FRAMES,
    HEIGHT,
    RATE,
    WIDTH,
    by_command,
    case,
    classifier,
    detector,
    frames_in,
    matte,
    needs,
    objects_by_command,
)
from support import BUILD, run

PLUGIN = BUILD / "lib" / "gstreamer-1.0" / "libgstvinfer.so"
DRIVER = BUILD / "unit" / "drive_gstreamer"
pytestmark = needs(PLUGIN)

FRAME = 10**9 // RATE
SINK = "appsink name=sink sync=false max-buffers=1"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    registry = tmp_path_factory.mktemp("gstreamer") / "registry.bin"
    settings = {"GST_PLUGIN_PATH": str(PLUGIN.parent), "GST_REGISTRY": str(registry)}
    environment = os.environ | settings | {"LC_ALL": "C.UTF-8"}
    run("gst-inspect-1.0", "vinfer", env=environment)
    return environment | {"G_DEBUG": "fatal-warnings", "GST_REGISTRY_UPDATE": "no"}


@pytest.fixture
def launch(tmp_path, environment):
    def launch(pipeline, *options):
        words = f"{pipeline} ! filesink location=out.raw".split()
        result = run("gst-launch-1.0", *options, *words, cwd=tmp_path, env=environment)
        result.samples = (tmp_path / "out.raw").read_bytes()
        return result

    return launch


@pytest.fixture
def drive(tmp_path, environment):
    def drive(pipeline, *steps):
        result = run(
            DRIVER, f"{pipeline} ! {SINK}", "out.raw", *steps, cwd=tmp_path, env=environment
        )
        return list(map(json.loads, result.stdout.splitlines())), (
            tmp_path / "out.raw"
        ).read_bytes()

    return drive


@pytest.fixture(scope="module")
def yuv():
    return frames_in("yuv420p")


def source(folder, data, format="i420"):
    (folder / "in.raw").write_bytes(data)
    sizes = f"width={WIDTH} height={HEIGHT} framerate={RATE}/1"
    return f"filesrc location=in.raw ! rawvideoparse format={format} {sizes}"


def element(name, options):
    return f'vinfer filter={name} options="{options}"'


@pytest.mark.parametrize("name", FILTERS)
def test_the_commands_samples(tmp_path, launch, yuv, name):
    name, options = case(name, tmp_path)
    result = launch(f"{source(tmp_path, yuv)} ! {element(name, options)}")
    assert result.samples == by_command(f"{name}={options}", yuv, "yuv420p")


@pytest.mark.parametrize(
    ("format", "pixel_format"),
    [
        ("nv12", "nv12"),
        ("yuy2", "yuyv422"),
        ("p010-10le", "p010le"),
        ("bgra", "bgra"),
        ("gbr", "gbrp"),
        ("gray16-le", "gray16le"),
    ],
)
def test_formats(tmp_path, launch, format, pixel_format):
    name, options = case("batched", tmp_path)
    data = frames_in(pixel_format)
    result = launch(f"{source(tmp_path, data, format)} ! {element(name, options)}")
    assert result.samples == by_command(f"{name}={options}", data, pixel_format)


def caps_after(launch, pipeline):
    output = launch(pipeline, "-v").stdout.decode()
    lines = re.findall(r"vinfer0.GstPad:src: caps = (video.*)", output)
    return [dict(re.findall(r"([\w-]+)=\(\w+\)([^,]*)", line)) for line in lines]


def test_caps(tmp_path, launch):
    small = "video/x-raw,width=61,height=47,framerate=25/1,pixel-aspect-ratio=4/3"
    start = f"videotestsrc num-buffers=2 ! {small}"
    (caps,) = caps_after(launch, f"{start} ! vinfer options=model=fast ! video/x-raw,format=BGR")
    wanted = {"format": "BGR", "width": "122", "height": "94", "pixel-aspect-ratio": "4/3"}
    assert caps.items() >= wanted.items()
    for name, rate in ("factor", "75/1"), ("fps", "60/1"):
        (caps,) = caps_after(launch, f"{start} ! {element(*case(name, tmp_path))}")
        assert caps["framerate"] == rate
    keyer = element("dnn_matte", matte(tmp_path))
    pipeline = f"{start},format=I420 ! videoconvert ! {keyer} ! video/x-raw,format=RGBA"
    assert caps_after(launch, pipeline)[0]["format"] == "RGBA"


def test_a_change_of_size_loses_no_frame(tmp_path, launch):
    """Nor do rows with padding, as those of 61 pixels have, upset it."""
    parts = [
        f"videotestsrc num-buffers=3 pattern=white ! video/x-raw,format=GRAY8,width={n},height=8"
        for n in (64, 61)
    ]
    window = element(*case("window", tmp_path))
    result = launch(f"concat name=c {parts[0]} ! c. {parts[1]} ! c. c. ! {window}")
    rows = [result.samples[at : at + 61] for at in range(0, len(result.samples), 64)]
    assert len(rows) == 6 * 8 and len(set(b"".join(rows))) == 1


@needs(DRIVER)
@pytest.mark.parametrize("name", ["built-in", "window", "state", "factor"])
def test_the_right_frames_after_a_seek(tmp_path, drive, yuv, name):
    """In the middle of the stream, with a stop, after its end, and after a change of state."""
    factor = 3 if name == "factor" else 1
    name, options = case(name, tmp_path)
    expected = by_command(f"{name}={options}", yuv, "yuv420p")
    size = len(expected) // len(FRAMES) // factor
    steps = "pull=2 seek=200,-1 pull=-1 seek=80,160 pull=-1 seek=0,-1 pull=1 restart pull=1"
    lines, samples = drive(f"{source(tmp_path, yuv)} ! {element(name, options)}", *steps.split())
    numbers = [0, 1, *range(5 * factor, 12 * factor), *range(2 * factor, 4 * factor), 0, 0]
    assert [line["pts"] for line in lines] == pytest.approx(
        [number * FRAME / factor for number in numbers], abs=1
    )
    assert all(abs(line["duration"] - FRAME / factor) <= 1 for line in lines)
    assert lines[2]["segment"] == 5 * FRAME
    assert samples == b"".join(expected[n * size : (n + 1) * size] for n in numbers)


@needs(DRIVER)
def test_latency_is_told_and_kept(tmp_path, drive):
    """A result comes with no further frame than those of its window."""
    caps = f"video/x-raw,format=GRAY8,width={WIDTH},height={HEIGHT},framerate={RATE}/1"
    start = f"appsrc name=source is-live=true format=time min-latency=0 caps={caps}"
    steps = "push push push pull=1 push pull=1 latency"
    lines, _ = drive(f"{start} ! {element(*case('window', tmp_path))}", *steps.split())
    assert len(lines) == 3 and lines[2] == {"latency": 3 * FRAME}


@needs(DRIVER)
@pytest.mark.parametrize("last", ["", "sr"])
def test_objects_are_analytics_metadata(tmp_path, drive, yuv, last):
    filters = {"dnn_detect": f"model={detector(tmp_path)}:track=1"}
    filters |= {"dnn_classify": f"model={classifier(tmp_path)}"}
    filters |= {last: "model=fast"} if last else {}
    elements = " ! ".join(element(*item) for item in filters.items())
    lines, samples = drive(f"{source(tmp_path, yuv)} ! {elements}", "pull=-1")
    chain = ",".join(map("=".join, filters.items()))
    assert [line["objects"] for line in lines] == [
        [
            {key: item[key] for key in ("score", "box", "track")}
            | {"label": quote(item["label"]), "class": item["attributes"][0]["label"]}
            for item in objects
        ]
        for objects in objects_by_command(chain, yuv, "yuv420p")
    ]
    assert samples == by_command(chain, yuv, "yuv420p")


def test_objects_as_messages(tmp_path, launch, yuv):
    detect = element("dnn_detect", f"model={detector(tmp_path)}")
    output = launch(f"{source(tmp_path, yuv)} ! {detect} post-messages=true", "-m").stdout.decode()
    times = re.findall(r"\(element\): vinfer, timestamp=\(guint64\)(\d+), objects=.*box", output)
    assert times == [str(number * FRAME) for number in range(len(FRAMES))]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("filter=st", "'sr'"),
        ("options=model=none.onnx", "none.onnx"),
        ("options=model=fast ! video/x-raw,width=64", "makes 128x96 frames"),
    ],
)
def test_errors(tmp_path, environment, yuv, properties, message):
    """The status tells whether the error came before or after the change of state had returned."""
    words = f"gst-launch-1.0 {source(tmp_path, yuv)} ! vinfer {properties} ! fakesink".split()
    result = run("sh", "-c", '"$@" >&2; echo $?', "sh", *words, cwd=tmp_path, env=environment)
    assert int(result.stdout) in (1, 255) and message in result.stderr
