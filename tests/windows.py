"""Small models that show which frames they were given, and clips to give them."""

import numpy as np
from models import save_onnx

F32 = "float32"


def picture(channels, batch=None):
    return (F32, [batch, channels, None, None])


def mixing(weights, colours):
    """A 1x1 convolution's weights that sum frames of `colours` channels, each times its weight."""
    return np.kron(np.asarray(weights, F32)[None], np.eye(colours, dtype=F32))[:, :, None, None]


def stacked(folder, weights, colours=3, extra=(), metadata=None):
    """Gives a weighted sum of the frames on its channels, and of `extra` channels after them."""
    more = np.tile(np.asarray(extra, F32), (colours, 1))[:, :, None, None]
    kernel = np.concatenate([mixing(weights, colours), more], axis=1)
    nodes = [("Conv", ["x", "w"], ["y"])]
    ends = {"x": picture(kernel.shape[1])}, {"y": picture(colours)}
    return save_onnx(folder / "stacked.onnx", nodes, *ends, {"w": kernel}, metadata)


def separate(folder, weights, colours=3):
    """The same with an input for each frame; `weights` maps their names to their weights."""
    nodes = [("Concat", list(weights), ["x"], {"axis": 1}), ("Conv", ["x", "w"], ["y"])]
    inputs = {name: picture(colours) for name in weights}
    constants = {"w": mixing(list(weights.values()), colours)}
    return save_onnx(folder / "separate.onnx", nodes, inputs, {"y": picture(colours)}, constants)


def on_an_axis(folder, weights, axis):
    """The same with five dimensions, of which `axis` is time."""
    shape, spread = [None, 3, None, None], [1] * 5
    shape.insert(axis, len(weights))
    spread[axis] = len(weights)
    nodes = [("Mul", ["x", "w"], ["m"]), ("ReduceSum", ["m", "axes"], ["y"], {"keepdims": 0})]
    constants = {"w": np.asarray(weights, F32).reshape(spread), "axes": np.array([axis])}
    return save_onnx(folder / "axis.onnx", nodes, {"x": (F32, shape)}, {"y": picture(3)}, constants)


def recurrent(folder, names=("h_in", "h_out"), halves=False):
    """Gives the mean of the frame and its own last result, which it keeps in eight channels."""
    kept, back = names
    pool = {"kernel_shape": [2, 2], "strides": [2, 2]}
    nodes = [("Conv", [kept, "first"], ["small" if halves else "old"])]
    if halves:
        nodes.append(("DepthToSpace", ["small"], ["old"], {"blocksize": 2}))
    nodes += [("Concat", ["x", "old"], ["both"], {"axis": 1}), ("Conv", ["both", "mean"], ["y"])]
    if halves:
        nodes.append(("AveragePool", ["y"], ["pooled"], pool))
    nodes.append(("Conv", ["pooled" if halves else "y", "spread"], [back]))
    constants = {
        "first": np.full((4 if halves else 1, 8, 1, 1), 1 / 8, F32),
        "mean": mixing([0.5, 0.5], 1),
        "spread": np.ones((8, 1, 1, 1), F32),
    }
    ends = {kept: picture(8), "x": picture(1)}, {back: picture(8), "y": picture(1)}
    return save_onnx(folder / "recurrent.onnx", nodes, *ends, constants)


def crossfade(folder, packing):
    """An interpolator that fades from one frame to the next. `packing` is 6, 7 or 11 channels, or
    "separate"."""
    constants = {"half": np.array(0.5, F32), "axis": np.array([1])}
    if packing == "separate":
        inputs, nodes = {"img0": picture(3), "img1": picture(3), "timestep": (F32, [1])}, []
    else:
        inputs, nodes = {"x": picture(packing)}, []
        for name, (start, end) in {"img0": (0, 3), "img1": (3, 6), "timestep": (6, 7)}.items():
            if end <= packing:
                constants |= {f"{name}_start": np.array([start]), f"{name}_end": np.array([end])}
                nodes.append(("Slice", ["x", f"{name}_start", f"{name}_end", "axis"], [name]))
    nodes += [
        ("Sub", ["img1", "img0"], ["change"]),
        ("Mul", ["change", "half" if packing == 6 else "timestep"], ["part"]),
        ("Add", ["img0", "part"], ["y"]),
    ]
    return save_onnx(folder / "crossfade.onnx", nodes, inputs, {"y": picture(3)}, constants)


def shot(count, seed, colours=3, width=64, height=48):
    """A smooth picture under noise that changes: one shot, in which no two frames are alike."""
    random = np.random.default_rng(seed)
    coarse = random.integers(40, 216, (height // 16 + 1, width // 16 + 1, colours))
    still = coarse.repeat(16, 0).repeat(16, 1)[:height, :width]
    frames = (still + random.integers(-12, 13, (count, height, width, colours))).astype(np.uint8)
    return frames[..., 0] if colours == 1 else frames


def window_sums(frames, weights, lookahead):
    """What `stacked` should make of one shot."""
    first = lookahead + 1 - len(weights)
    index = np.arange(len(frames))[:, None] + np.arange(first, lookahead + 1)
    windows = frames[np.clip(index, 0, len(frames) - 1)].astype(float)
    return np.tensordot(weights, windows, (0, 1))
