"""Models that see several frames, take more than a picture, or remember."""

import json

import numpy as np
import pytest
import windows
from backends import require
from models import save_onnx
from pictures import distance, filter_pictures, filter_raw, source
from support import vinfer
from windows import F32, picture, shot, window_sums

WEIGHTS = [0.1, 0.2, 0.7]
BACKENDS = ["native", "openvino", "onnx"]


def process(folder, model, frames, options="", status=0):
    chain = f"dnn_processing=model={model}:precision=exact{options}"
    return filter_pictures(folder, chain, frames, status)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("form", ["stacked", "separate", "time first", "colour first"])
def test_every_packing_of_a_window(tmp_path, backend, form):
    require(backend)
    model = {
        "stacked": lambda: windows.stacked(tmp_path, WEIGHTS),
        "separate": lambda: windows.separate(tmp_path, dict(zip("abc", WEIGHTS, strict=True))),
        "time first": lambda: windows.on_an_axis(tmp_path, WEIGHTS, 1),
        "colour first": lambda: windows.on_an_axis(tmp_path, WEIGHTS, 2),
    }[form]()
    # The engine has no sums over an axis of time, so auto passes those to a runtime.
    named = "" if backend == "native" and "first" in form else f":dnn_backend={backend}"
    frames = shot(5, 1)
    result = process(tmp_path, model, frames, named)
    assert distance(result.data, window_sums(frames, WEIGHTS, 1)) <= 0.51


@pytest.mark.parametrize(
    "weights, options, lookahead",
    [([0.3, 0.7], "", 0), (WEIGHTS, ":lookahead=0", 0), (WEIGHTS, ":lookahead=2", 2)],
)
@pytest.mark.parametrize("count", [1, 2, 6])
def test_lookahead_and_short_streams(tmp_path, weights, options, lookahead, count):
    frames = shot(count, 2)
    result = process(tmp_path, windows.stacked(tmp_path, weights), frames, options)
    assert distance(result.data, window_sums(frames, weights, lookahead)) <= 0.51


def test_luma_windows(tmp_path):
    frames, five = shot(6, 3, colours=1), [0.1, 0.15, 0.2, 0.25, 0.3]
    result = process(tmp_path, windows.stacked(tmp_path, five, 1), frames)
    assert distance(result.data, window_sums(frames, five, 2)) <= 0.51
    # Three channels are RGB, unless the option or the model itself says otherwise.
    for options, metadata in (":frames=3", None), ("", {"vinfer.frames": "3"}):
        model = windows.stacked(tmp_path, WEIGHTS, 1, metadata=metadata)
        result = process(tmp_path, model, frames, options)
        assert distance(result.data, window_sums(frames, WEIGHTS, 1)) <= 0.51


@pytest.mark.parametrize("options", ["", ":input=prev&cur&next"])
def test_separate_frames_follow_their_names(tmp_path, options):
    model = windows.separate(tmp_path, {"cur": 0.2, "next": 0.7, "prev": 0.1})
    frames = shot(4, 4)
    result = process(tmp_path, model, frames, options)
    assert distance(result.data, window_sums(frames, WEIGHTS, 1)) <= 0.51


def test_no_frame_mixes_two_shots(tmp_path):
    shots = [shot(4, 5), shot(1, 6), shot(3, 7)]
    frames, model = np.concatenate(shots), windows.stacked(tmp_path, WEIGHTS)
    apart = np.concatenate([window_sums(one, WEIGHTS, 1) for one in shots])
    assert distance(process(tmp_path, model, frames).data, apart) <= 0.51
    together = window_sums(frames, WEIGHTS, 1)
    assert distance(process(tmp_path, model, frames, ":scene=0").data, together) <= 0.51


@pytest.mark.parametrize(
    "graph",
    [
        "mandelbrot=s=960x540,trim=end_frame=1,loop=7:1,crop=320:180:n*20:200+n*8",
        "testsrc2=s=320x180,fade=out:0:16,trim=end_frame=8,noise=alls=30:allf=t",
        "color=0x202020:s=320x180,trim=end_frame=8,noise=alls=24:allf=t",
    ],
    ids=["fast pan", "noisy fade", "noisy night"],
)
def test_motion_is_no_cut(tmp_path, graph):
    frames = source(f"{graph},format=yuv420p")
    chain = f"dnn_processing=model={windows.stacked(tmp_path, WEIGHTS)}"
    got, uncut = (
        filter_raw(tmp_path, chain + more, frames, "yuv420p", 320, 180) for more in ("", ":scene=0")
    )
    assert np.array_equal(got.data, uncut.data)


@pytest.mark.parametrize("backend", ["native", "onnx"])
@pytest.mark.parametrize("kind", ["window", "state"])
def test_scheduling_changes_no_bit(tmp_path, backend, kind):
    require(backend)
    frames = np.concatenate([source(f"{name}=s=64x48,trim=end_frame=7,format=yuv420p")
                             for name in ("testsrc2", "smptebars")])  # fmt: skip
    model = windows.stacked(tmp_path, WEIGHTS) if kind == "window" else windows.recurrent(tmp_path)
    chain = f"dnn_processing=model={model}:dnn_backend={backend}:"
    # With so little memory, frames are converted for each window in place of once.
    settings = "async=0", "nireq=4:batch_size=3", "threads=3:batch_size=16", "memory=700Ki"
    results = [filter_raw(tmp_path, chain + s, frames, "yuv420p", 64, 48).data for s in settings]
    assert all(np.array_equal(results[0], other) for other in results[1:])


def running_means(frames):
    last, results = 0, []
    for frame in frames:
        results.append(last := (frame + last) / 2)
    return np.stack(results)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("names", [("h_in", "h_out"), ("a", "b")])
def test_state_is_carried_and_starts_again_at_a_cut(tmp_path, backend, names):
    require(backend)
    shots = [shot(4, seed, colours=1).astype(float) for seed in (8, 9)]
    frames = np.concatenate(shots).astype(np.uint8)
    model = windows.recurrent(tmp_path, names)
    result = process(tmp_path, model, frames, f":dnn_backend={backend}:scale=255")
    assert distance(result.data, np.concatenate([running_means(one) for one in shots])) <= 0.51


def test_state_of_half_the_size(tmp_path):
    frames = np.full((4, 20, 30), 200, np.uint8)
    model = windows.recurrent(tmp_path, halves=True)
    result = process(tmp_path, model, frames, ":state='h_in=h_out'")
    assert distance(result.data, running_means(frames.astype(float))) <= 0.51


def with_another_input(folder, name, shape):
    nodes = [("Conv", ["x", "w"], ["same"]), ("Add", ["same", name], ["y"])]
    inputs = {"x": picture(3), name: (F32, shape)}
    constants = {"w": windows.mixing([1], 3)}
    return save_onnx(folder / "m.onnx", nodes, inputs, {"y": picture(3)}, constants)


@pytest.mark.parametrize("options, added", [("", 5), (":strength=20", 20)])
@pytest.mark.parametrize("form", ["channel", "plane", "value"])
def test_strength(tmp_path, form, options, added):
    if form == "channel":
        model = windows.stacked(tmp_path, [1], extra=[1])
    else:
        side = None if form == "plane" else 1
        model = with_another_input(tmp_path, "s", [1, 1, side, side])
    frames = shot(2, 10)
    assert distance(process(tmp_path, model, frames, options).data, frames + added) == 0


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("shape", [[], [1]])
def test_constants(tmp_path, backend, shape):
    require(backend)
    frames, model = shot(2, 11), with_another_input(tmp_path, "lift", shape)
    result = process(tmp_path, model, frames, f":dnn_backend={backend}:feed='lift=0.04'")
    assert distance(result.data, frames + 10) == 0


@pytest.mark.parametrize("width, ratio", [(64, 1), (2048, 0.25)])
def test_downsample_ratio(tmp_path, width, ratio):
    nodes = [("Mul", ["x", "downsample_ratio"], ["y"])]
    inputs = {"x": picture(1), "downsample_ratio": (F32, [1])}
    model = save_onnx(tmp_path / "m.onnx", nodes, inputs, {"y": picture(1)})
    frames = np.full((1, 8, width), 200, np.uint8)
    assert distance(process(tmp_path, model, frames).data, frames * ratio) == 0


@pytest.mark.parametrize(
    "options, status, words",
    [
        ("", 1, ["'lift'", "feed='lift=VALUE'"]),
        (":feed='lit=1'", 1, ["lit", "lift"]),
        (":feed='lift=much'", 2, ["'much' is not a number"]),
        (":feed=lift", 2, ["'='"]),
        (":feed='lift=1|x=1'", 1, ["no input for the picture"]),
        (":state='lift=z'", 1, ["z", "y"]),
        (":feed='lift=0':lookahead=1", 1, ["sees 1 frame", "lookahead"]),
        (":feed='lift=0':frames=5", 1, ["3 channels", "5 frames"]),
    ],
)
def test_inputs_that_cannot_be_explained(tmp_path, options, status, words):
    model = with_another_input(tmp_path, "lift", [1])
    message = process(tmp_path, model, shot(1, 12), options, status).stderr
    assert all(word in message for word in words), message


def test_two_readings_are_listed(tmp_path):
    model = windows.stacked(tmp_path, [1 / 6] * 6, colours=1)
    message = process(tmp_path, model, shot(1, 13), status=1).stderr
    assert "frames=6" in message and "frames=2" in message


def test_a_window_past_the_memory_is_refused_with_its_size(tmp_path):
    model, frames = windows.stacked(tmp_path, [0.2] * 5), shot(2, 14, width=640, height=360)
    assert "set memory=4Mi" in process(tmp_path, model, frames, ":memory=2Mi", 1).stderr
    result = process(tmp_path, model, frames, ":memory=4Mi")
    assert distance(result.data, window_sums(frames, [0.2] * 5, 2)) <= 0.51


def test_inspect_prints_the_signature(tmp_path):
    model = windows.stacked(tmp_path, WEIGHTS, extra=[0])
    text = vinfer("inspect", model).stdout.decode()
    assert "x: frames n-1 to n+1, then the strength" in text and "sizes      any" in text
    report = json.loads(vinfer("inspect", windows.recurrent(tmp_path), "--json").stdout)
    roles = [(i["name"], i["role"], i["output"]) for i in report["signature"]["inputs"]]
    assert roles == [("h_in", "state", "h_out"), ("x", "frames", None)]
    report = json.loads(vinfer("inspect", windows.crossfade(tmp_path, 11), "--json").stdout)
    assert report["filter"] == "dnn_interpolate" and report["signature"]["lookahead"] == 1
