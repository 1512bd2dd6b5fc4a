"""The VapourSynth plug-in, in vspipe."""

import json
import random
import textwrap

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
from support import BUILD, ROOT, run

PLUGIN = BUILD / "lib" / "vapoursynth" / "libvsvinfer.so"
pytestmark = needs(PLUGIN)

# Makes `clip` of the planes in in.raw, which for RGB are in FFmpeg's order, as vspipe writes them.
PRELUDE = """
import ctypes, json, sys
import vapoursynth as vs
core = vs.core
core.std.LoadPlugin({plugin!r})
core.num_threads = 4
data = open("in.raw", "rb").read()
asked = []

def fill(n, f):
    asked.append(n)
    frame, at = f.copy(), n * len(data) // {count}
    for plane in (1, 2, 0) if f.format.color_family == vs.RGB else range(f.format.num_planes):
        height, width = frame[plane].shape
        size = width * f.format.bytes_per_sample
        for y in range(height):
            row = frame.get_write_ptr(plane).value + y * frame.get_stride(plane)
            ctypes.memmove(row, data[at : at + size], size)
            at += size
    frame.props.update(Number=n, _AbsoluteTime=n / {rate})
    return frame

def write(frame):
    for plane in range(frame.format.num_planes):
        sys.stdout.buffer.write(frame[plane].tobytes())
    sys.stdout.flush()

def show(value):
    print(json.dumps(value), flush=True)

blank = core.std.BlankClip(None, {width}, {height}, {format}, {count}, {rate}, 1)
clip = blank.std.ModifyFrame(blank, fill)
blank.set_output()
"""


def vspipe(folder, script, data, format="vs.YUV420P8", output="-", **options):
    """With `output` of "--", only what the script itself writes comes out."""
    sizes = {"width": WIDTH, "height": HEIGHT, "count": len(FRAMES), "rate": RATE}
    prelude = PRELUDE.format(plugin=str(PLUGIN), format=format, **sizes)
    (folder / "in.raw").write_bytes(data)
    (folder / "script.vpy").write_text(prelude + textwrap.dedent(script), encoding="utf-8")
    return run("vspipe", "script.vpy", output, cwd=folder, **options)


def shown(folder, script, data, **options):
    return list(
        map(json.loads, vspipe(folder, script, data, output="--", **options).stdout.splitlines())
    )


@pytest.fixture(scope="module")
def yuv():
    return frames_in("yuv420p")


@pytest.mark.parametrize("name", FILTERS)
def test_the_commands_samples_in_any_order(tmp_path, yuv, name):
    """One at a time backwards and shuffled, and then as vspipe asks for them, several at once."""
    name, options = case(name, tmp_path)
    expected = by_command(f"{name}={options}", yuv, "yuv420p")
    size = WIDTH * HEIGHT * 3 // 2 * (4 if name == "sr" else 1)
    frames = [expected[at : at + size] for at in range(0, len(expected), size)]
    forwards = list(range(len(frames)))
    orders = [forwards[::-1], random.Random(1).choices(forwards, k=len(frames)), [9], [5]]
    script = f"""
        def new():
            return core.vinfer.Filter(clip, {name!r}, {options!r})
        for order in {orders}:
            made = new()
            made.std.SetVideoCache(0)
            for n in order:
                write(made.get_frame(n))
        (new() + new()[::-1]).set_output()
    """
    wanted = [n for order in [*orders, forwards, forwards[::-1]] for n in order]
    assert vspipe(tmp_path, script, yuv).stdout == b"".join(frames[n] for n in wanted)


@pytest.mark.parametrize(
    ("format", "pixel_format"),
    [
        ("vs.GRAY8", "gray"),
        ("vs.GRAYS", "grayf32le"),
        ("vs.YUV422P10", "yuv422p10le"),
        ("vs.YUV444P16", "yuv444p16le"),
        ("vs.YUV411P8", "yuv411p"),
        ("vs.RGB24", "gbrp"),
        ("vs.RGBS", "gbrpf32le"),
    ],
)
def test_formats(tmp_path, format, pixel_format):
    data = frames_in(pixel_format)
    script = 'core.vinfer.Filter(clip, "sr", "model=fast")[:2].set_output()'
    expected = by_command("sr=model=fast", data[: len(data) * 2 // len(FRAMES)], pixel_format)
    assert vspipe(tmp_path, script, data, format).stdout == expected


def test_formats_that_ffmpeg_lacks(tmp_path):
    """Each gives what 16 bits do, within half of an 8-bit code."""
    script = """
        odd = [(vs.INTEGER, 11), (vs.INTEGER, 15), (vs.FLOAT, 16), (vs.FLOAT, 32)]
        for family in vs.YUV, vs.RGB, vs.GRAY:
            def convert(clip, kind, bits):
                format = core.query_video_format(family, kind, bits)
                matrix = "rgb" if family == vs.RGB else "709"
                is_full = int(family != vs.YUV)
                return clip.resize.Point(format=format, matrix_s=matrix, range=is_full)
            def double(clip):
                made = core.vinfer.Filter(clip, "sr", "model=fast:precision=exact")
                assert made.format.id == clip.format.id
                return convert(made, vs.INTEGER, 16)
            for kind, bits in odd:
                start = convert(clip.std.SetFrameProps(_Matrix=1), kind, bits)
                pair = double(start), double(convert(start, vs.INTEGER, 16))
                gaps = core.std.Expr(pair, "x y - abs")
                planes = [gaps.std.PlaneStats(plane=p) for p in range(gaps.format.num_planes)]
                show(max(plane.get_frame(0).props.PlaneStatsMax for plane in planes))
    """
    gaps = shown(tmp_path, script, frames_in("yuv444p"), format="vs.YUV444P8")
    assert len(gaps) == 12 and max(gaps) < 128


def test_colour_is_taken_from_the_properties(tmp_path, yuv):
    name, options = case("batched", tmp_path)
    tags = "setparams=colorspace=bt709:range=full:chroma_location=left"
    script = f"""
        tagged = clip.std.SetFrameProps(_Matrix=1, _ColorRange=0, _ChromaLocation=0)
        core.vinfer.Filter(tagged, {name!r}, {options!r}).set_output()
    """
    expected = by_command(f"{tags},{name}={options}", yuv, "yuv420p")
    assert expected != by_command(f"{name}={options}", yuv, "yuv420p")
    assert vspipe(tmp_path, script, yuv).stdout == expected


def test_properties_are_kept_and_times_divided(tmp_path, yuv):
    script = f"""
        tagged = clip.std.SetFrameProps(_SARNum=4, _SARDen=3, Note="mine")
        show(dict(core.vinfer.Filter(tagged, "sr", "model=fast").get_frame(3).props))
        for options in {[case(name, tmp_path)[1] for name in ("factor", "fps")]}:
            made = core.vinfer.Filter(tagged, "dnn_interpolate", options)
            show([made.num_frames, str(made.fps), dict(made.get_frame(7).props)])
    """
    same, thrice, sixty = shown(tmp_path, script, yuv)

    def properties(number, rate, time):
        timing = {"_DurationNum": 1, "_DurationDen": rate, "_AbsoluteTime": pytest.approx(time)}
        return {"Number": number, "_SARNum": 4, "_SARDen": 3, "Note": "mine"} | timing

    assert same == properties(3, 25, 3 / 25)
    assert thrice == [36, "75", properties(2, 75, 7 / 75)]
    assert sixty == [29, "60", properties(2, 60, 7 / 60)]


def test_a_jump_goes_back_to_the_cut_or_as_far_as_history_allows(tmp_path, yuv):
    name, options = case("state", tmp_path)
    script = f"""
        for history in 0, 2:
            source = blank.std.ModifyFrame(blank, fill)
            asked.clear()
            made = core.vinfer.Filter(source, {name!r}, {options!r}, history=history)
            write(made.get_frame(5))
            assert min(asked) == (3 if history else 0), asked
    """
    size = len(yuv) // len(FRAMES)
    whole, short = (
        by_command(f"{name}={options}", yuv[first * size : 6 * size], "yuv420p")[-size:]
        for first in (0, 3)
    )
    assert vspipe(tmp_path, script, yuv, output="--").stdout == whole + short != 2 * whole


def test_alpha_is_a_property(tmp_path, yuv):
    script = f"""
        keyed = core.vinfer.Filter(clip, "dnn_matte", {matte(tmp_path)!r})
        for frame in keyed.frames():
            write(frame)
            write(frame.props._Alpha)
        core.vinfer.Filter(keyed, "sr", "model=fast").std.PropToClip().set_output()
    """
    chain = f"dnn_matte={matte(tmp_path)}"
    expected = by_command(chain, yuv, "yuv420p", "yuva420p")
    expected += by_command(f"{chain},sr=model=fast,extractplanes=a", yuv, "yuv420p", "gray")
    assert vspipe(tmp_path, script, yuv).stdout == expected


def test_objects_are_the_commands_backwards_too(tmp_path, yuv):
    detect, classify = f"model={detector(tmp_path)}:track=1", f"model={classifier(tmp_path)}"
    script = f"""
        found = core.vinfer.Filter(clip, "dnn_detect", {detect!r})
        for frame in core.vinfer.Filter(found, "dnn_classify", {classify!r})[::-1].frames():
            show(json.loads(frame.props.VinferObjects))
    """
    expected = objects_by_command(f"dnn_detect={detect},dnn_classify={classify}", yuv, "yuv420p")
    assert expected[0][0]["attributes"]
    assert shown(tmp_path, script, yuv)[::-1] == expected


def test_a_clip_whose_size_varies(tmp_path, yuv):
    script = """
        mixed = core.std.Splice([clip[0], clip[1].std.Crop(right=32)], mismatch=True)
        show([frame.width for frame in core.vinfer.Filter(mixed, "sr", "model=fast").frames()])
    """
    assert shown(tmp_path, script, yuv) == [[128, 64]]


def test_the_script_for_mpv(tmp_path, yuv):
    """As mpv runs it, on a clip that claims to be endless and whose frames past the end fail."""
    script = "failing = blank.std.ModifyFrame(blank, lambda n, f: 1 / 0)\n"
    script += "video_in = clip + failing[0].std.Loop(2**27)\n"
    script += (ROOT / "plugins" / "vapoursynth" / "mpv.vpy").read_text()
    script += f"clip[:{len(FRAMES)}].set_output()"
    assert vspipe(tmp_path, script, yuv).stdout == by_command("sr=model=fast", yuv, "yuv420p")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('clip, "st"', "'sr'"),
        ('clip, "sr", "model=none.onnx"', "none.onnx"),
        ('clip, "sr", history=-1', "history is -1"),
        ('clip.resize.Point(format=core.query_video_format(vs.YUV, 0, 16, 2, 0)), "sr"', "resize"),
        ('clip.std.SetFrameProps(VinferDetections=b"junk"), "sr"', "damaged"),
        ('clip.std.ModifyFrame(clip, lambda n, f: 1 / 0), "sr"', "division by zero"),
    ],
)
def test_errors(tmp_path, yuv, call, message):
    script = f"core.vinfer.Filter({call}).set_output()"
    assert message in vspipe(tmp_path, script, yuv, status=1).stderr
