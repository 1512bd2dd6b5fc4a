"""dnn_interpolate, with models that fade from one frame to the next."""

import numpy as np
import pytest
from backends import require
from models import save_onnx
from pictures import distance, filter_pictures, pointwise
from windows import crossfade, picture, shot


def interpolate(folder, model, frames, options="", status=0):
    chain = f"dnn_interpolate=model={model}:precision=exact{options}"
    return filter_pictures(folder, chain, frames, status)


def faded(frames, times):
    """One shot at these times, counted in frames. Its last frame is held."""
    before = np.floor(times).astype(int)
    after = np.minimum(before + 1, len(frames) - 1)
    share = (times - before)[:, None, None, None]
    return frames[before] * (1 - share) + frames[after] * share


@pytest.mark.parametrize("backend", ["native", "onnx"])
@pytest.mark.parametrize("packing", ["separate", 6, 7, 11])
def test_every_packing(tmp_path, backend, packing):
    require(backend)
    frames, options = shot(3, 1), f":factor=4:dnn_backend={backend}"
    result = interpolate(tmp_path, crossfade(tmp_path, packing), frames, options)
    assert distance(result.data, faded(frames, np.arange(12) / 4)) <= 0.51
    assert np.array_equal(result.data.reshape(12, *frames.shape[1:])[::4], frames)


def test_the_grid_of_eleven_channels(tmp_path):
    # Red is x and green y, both from 0 to 1, and blue the sum of the two steps.
    kernel, bias = np.zeros((3, 11, 1, 1), "float32"), np.array([0.5, 0.5, 0], "float32")
    kernel[0, 7], kernel[1, 8], kernel[2, 9], kernel[2, 10] = 0.5, 0.5, 1, 4
    nodes, ends = [("Conv", ["x", "w", "b"], ["y"])], ({"x": picture(11)}, {"y": picture(3)})
    model = save_onnx(tmp_path / "m.onnx", nodes, *ends, {"w": kernel, "b": bias})
    made = interpolate(tmp_path, model, shot(2, 2), ":scale=255").data.reshape(4, 48, 64, 3)[1]
    y, x = np.mgrid[:48, :64]
    steps = np.full(x.shape, 2 / 63 + 4 * 2 / 47)
    assert distance(made, 255 * np.stack([x / 63, y / 47, steps], -1)) <= 0.51


def test_midpoints_alone_come_near_other_times(tmp_path):
    frames = shot(2, 3)
    result = interpolate(tmp_path, crossfade(tmp_path, 6), frames, ":factor=3")
    assert distance(result.data, faded(frames, np.array([0, 5, 11, 16, 16, 16]) / 16)) <= 0.51
    assert "only midpoints" in result.stderr


def test_a_frame_is_repeated_at_a_cut(tmp_path):
    shots = [shot(2, 4), shot(3, 5)]
    result = interpolate(tmp_path, crossfade(tmp_path, 7), np.concatenate(shots))
    wanted = [faded(one, np.arange(2 * len(one)) / 2) for one in shots]
    assert distance(result.data, np.concatenate(wanted)) <= 0.51


@pytest.mark.parametrize("fps", [60, 10])
def test_a_rate(tmp_path, fps):
    frames = shot(10, 6)  # at 25 a second
    result = interpolate(tmp_path, crossfade(tmp_path, 7), frames, f":fps={fps}")
    assert distance(result.data, faded(frames, np.arange(fps * 10 // 25) * 25 / fps)) <= 0.51


def test_scheduling_changes_no_bit(tmp_path):
    frames, model = shot(5, 7), crossfade(tmp_path, "separate")
    settings = ":async=0", ":nireq=4:batch_size=3", ":threads=3:batch_size=64", ":tile=32"
    results = [interpolate(tmp_path, model, frames, f":factor=5{s}").data for s in settings]
    assert all(np.array_equal(results[0], other) for other in results[1:])


def test_refusals(tmp_path):
    frames, model = shot(2, 8), crossfade(tmp_path, 7)
    assert "keep one" in interpolate(tmp_path, model, frames, ":factor=3:fps=60", 2).stderr
    assert "not a frame rate" in interpolate(tmp_path, model, frames, ":fps=fast", 2).stderr
    single = pointwise(tmp_path, np.eye(3))
    assert "takes one frame" in interpolate(tmp_path, single, frames, status=1).stderr
