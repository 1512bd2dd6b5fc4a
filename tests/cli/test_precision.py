"""The promise of precision=auto on the native engine, as docs/engine.md states it."""

import numpy as np
import pytest
from models import save_onnx
from networks import WRITERS
from pictures import filter_raw

WIDTH, HEIGHT, CHANNELS = 96, 40, 16
SEEDS = range(16)


def save_network(folder, seed):
    """Carries the picture in one channel, at a level that suits int16 well or badly, beside others
    that disturb it. Then stretches or shrinks it around black, grey or white."""
    n = WRITERS["onnx"](seed)
    takes_bytes, gain = seed % 2, 2.0 ** n.pick(-5, -2, 0, 0, 3, 5)
    level, centre = n.pick(1, 1, 0.05), n.pick(0, 0, 0.5, 1)
    bound = n.pick(1.0, 2.0, 6.0, 100.0, None)

    def layer(x, inputs, outputs, carried, bias=0.0):
        weights = n.weights(outputs, inputs, 3, 3, gain=0.3)
        weights[0] *= 0.02 * min(abs(carried), 1)
        weights[0, 0, 1, 1] = carried
        return n("Conv", x, weights, np.float32([bias] + [0] * (outputs - 1)), pads=[1] * 4)

    x = n("Div", n("Cast", "x", to=1), 255.0) if takes_bytes else "x"
    for inputs, carried in (1, level), (CHANNELS, 1), (CHANNELS, 1):
        x = layer(x, inputs, CHANNELS, carried)
        x = n("Clip", x, -bound, bound) if bound else n("LeakyRelu", x)
    if seed % 4 == 3:  # a network of several stages
        x = n("Mul", x, n("Sigmoid", n("Add", n("GlobalAveragePool", x), 4.0)))
    x = layer(x, CHANNELS, 1, gain / level, centre * (1 - gain))
    nodes = [*n.nodes, ("Clip", [x, "black", "white"], ["y"])]
    constants = n.constants | {"black": np.float32(0), "white": np.float32(1)}
    shape = [1, 1, None, None]
    inputs = {"x": (np.uint8 if takes_bytes else np.float32, shape)}
    return save_onnx(folder / "net.onnx", nodes, inputs, {"y": (np.float32, shape)}, constants)


def pictures(seed):
    """Noisy, dark, bright, of low contrast, and flat; from 0 to 1."""
    random = np.random.default_rng(seed)
    noise = random.random((HEIGHT, WIDTH))
    flat = np.full_like(noise, random.random())
    return np.stack([noise, noise / 40, 1 - noise / 40, 0.49 + noise / 40, flat])


def both_ways(folder, seed, pix_fmt, peak):
    """The differences from exact, for each picture, and the arithmetic that auto chose."""
    path = save_network(folder, seed)
    frames = np.rint(pictures(seed) * peak).astype(np.uint8 if peak == 255 else "<u2")
    chain = f"dnn_processing=model={path}:dnn_backend=native:guess_range=0:precision="
    exact, auto = (
        filter_raw(folder, chain + way, frames, pix_fmt, WIDTH, HEIGHT) for way in ("exact", "auto")
    )
    assert exact.summary["precision"] == "f32"
    difference = auto.data.view(frames.dtype).astype(float) - exact.data.view(frames.dtype)
    assert auto.summary["precision"] == "int16" or not difference.any()
    return difference.reshape(len(frames), -1), auto.summary


@pytest.mark.parametrize(
    ("pix_fmt", "peak", "decibels"), [("gray", 255, 50), ("gray10le", 1023, 62)]
)
def test_auto_stays_close_to_exact(tmp_path, pix_fmt, peak, decibels):
    chosen = set()
    for seed in SEEDS if peak == 255 else SEEDS[::2]:
        (*varied, flat), summary = both_ways(tmp_path, seed, pix_fmt, peak)
        for difference in varied:
            assert np.mean(difference**2) <= peak**2 / 10 ** (decibels / 10), seed
        # A flat picture on the edge between two codes may move by one as a whole.
        assert np.mean(flat**2) <= 1, seed
        chosen.add(summary["precision"])
    assert "int16" in chosen or summary["isa"] in ("c", "neon")


def test_a_quantised_model_gets_its_own_integer_sums(tmp_path):
    """With steps as a quantiser leaves them, zero points, padding and weights at the limits."""
    n = WRITERS["onnx"](0)
    frame = n.random.integers(0, 256, (1, HEIGHT, WIDTH)).astype(np.uint8)
    x, codes = n("QuantizeLinear", "x", 1 / 255, np.uint8(0)), frame.astype(np.int64)
    step, zero = np.float32(1 / 255), 0
    for outputs, next_step, next_zero in (8, 0.0131, 97), (12, 0.0213, 140), (1, 1 / 255, 0):
        whole = n.random.integers(-127, 128, (outputs, len(codes), 5, 5))
        units = np.float32(n.random.uniform(0.5, 1, outputs) / 1000 / outputs**0.5)
        units *= 8 if outputs > 1 else 0.3
        weights = n("DequantizeLinear", np.int8(whole), units, np.zeros(outputs, np.int8), axis=0)
        x = n("DequantizeLinear", x, float(step), np.uint8(zero))
        x = n("Conv", x, weights, np.full(outputs, 0.5, np.float32), pads=[2] * 4)
        x = n("QuantizeLinear", x, next_step, np.uint8(next_zero))

        padded = np.pad(codes - zero, [(0, 0), (2, 2), (2, 2)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (1, 2))
        sums = np.einsum("ihwyx,oiyx->ohw", windows, whole)
        values = sums * units[:, None, None].astype(float) * step + 0.5
        step, zero = np.float32(next_step), next_zero
        codes = np.clip(np.rint(values / step) + zero, 0, 255).astype(np.int64)
    nodes = [*n.nodes, ("DequantizeLinear", [x, "step", "zero"], ["y"])]
    constants = n.constants | {"step": step, "zero": np.uint8(zero)}
    port = (np.float32, [1, 1, None, None])
    path = save_onnx(tmp_path / "net.onnx", nodes, {"x": port}, {"y": port}, constants)

    chain = f"dnn_processing=model={path}:dnn_backend=native:guess_range=0"
    result = filter_raw(tmp_path, chain, frame, "gray", WIDTH, HEIGHT)
    assert result.summary["precision"] == "int8" or result.summary["isa"] in ("c", "neon")
    errors = np.abs(result.data.reshape(codes.shape) - codes)
    # Only a sum that lies within f32's rounding of a tie can go the other way.
    assert codes.std() > 10 and errors.max() <= 1 and (errors > 0).mean() < 0.01
