"""Small generated models that see more than one frame, or give a mask, with results that are easy
to work out."""

import numpy as np
from models import save_onnx


def _picture(channels):
    return "float32", [1, channels, None, None]


def _mixing(weights):
    return np.float32(weights)[..., None, None]


def save_blender(path):
    """Interpolates by fading from one frame to the next."""
    nodes = [("Sub", ["img1", "img0"], ["d"]), ("Mul", ["d", "timestep"], ["m"])]
    inputs = {"img0": _picture(3), "img1": _picture(3), "timestep": ("float32", [1])}
    return save_onnx(path, [*nodes, ("Add", ["img0", "m"], ["y"])], inputs, {"y": _picture(3)})


def save_window(path, frames=5, scale=1):
    """A weighted mean of the frames around each, enlarged."""
    shares = np.arange(1, frames + 1) / sum(range(frames + 1))
    weights = np.tile(np.kron(shares, np.eye(3)), (scale * scale, 1))
    nodes = [("Conv", ["x", "w"], ["c"]), ("DepthToSpace", ["c"], ["y"], {"blocksize": scale})]
    return save_onnx(
        path, nodes, {"x": _picture(3 * frames)}, {"y": _picture(3)}, {"w": _mixing(weights)}
    )


def save_recurrent(path, memory=0.5):
    """A running mean, in which the past has the share `memory`."""
    nodes = [
        ("Concat", ["x", "state_in"], ["both"], {"axis": 1}),
        ("Conv", ["both", "to_y"], ["y"]),
        ("Conv", ["both", "to_state"], ["state_out"]),
    ]
    mean = np.hstack([np.eye(3) * (1 - memory), np.eye(3, 8) * memory])
    constants = {"to_y": _mixing(mean), "to_state": _mixing(np.eye(8, 3) @ mean)}
    inputs = {"x": _picture(3), "state_in": _picture(8)}
    return save_onnx(path, nodes, inputs, {"y": _picture(3), "state_out": _picture(8)}, constants)


def save_red_key(path):
    """Its mask is 1 where red is well above green, and 0 where it is not above it."""
    nodes = [("Conv", ["x", "w", "b"], ["c"]), ("Clip", ["c", "low", "high"], ["y"])]
    constants = {"w": _mixing([[4, -4, 0]]), "b": np.float32([-0.5])}
    constants |= {"low": np.float32(0), "high": np.float32(1)}
    return save_onnx(path, nodes, {"x": _picture(3)}, {"y": _picture(1)}, constants)
