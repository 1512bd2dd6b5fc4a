"""What the tests of the bindings share: filters of every kind, and the command's results."""

import numpy as np
import pytest
from detectors import parse, save_classifier, save_model, ssd_rows
from installed import has_every_runtime
from models import Net
from models_in_time import save_blender, save_recurrent, save_red_key, save_window
from support import BUILD, ffmpeg, vinfer
from windows import shot

WIDTH, HEIGHT, RATE = 64, 48, 25
SIZE = f"{WIDTH}x{HEIGHT}"
# Two shots, so that windows and state meet a cut as well as both ends.
FRAMES = np.concatenate([shot(7, seed=1), shot(5, seed=2)])

FILTERS = {
    "built-in": ("sr", lambda path: "fast", ""),
    "batched": ("dnn_processing", lambda path: Net(3, 1).save(path.parent), ":batch_size=3"),
    "window": ("dnn_processing", save_window, ""),
    "state": ("dnn_processing", save_recurrent, ""),
    "factor": ("dnn_interpolate", save_blender, ":factor=3"),
    "fps": ("dnn_interpolate", save_blender, ":fps=60"),
    "enable": ("dnn_processing", save_window, ":enable=not(floor(n/4)-1)"),
}


def needs(path):
    """A plug-in may be missing only where the system's packages decide."""
    is_sanitized = "VINFER_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
    if is_sanitized:
        return pytest.mark.skip("a library with sanitizers cannot be loaded by a program without")
    return pytest.mark.skipif(
        not path.exists() and not has_every_runtime(), reason=f"{path.name} is not built"
    )


def case(name, folder):
    """A filter's name and its options."""
    filter_name, save, more = FILTERS[name]
    return filter_name, f"model={save(folder / 'model.onnx')}{more}"


def matte(folder):
    return f"model={save_red_key(folder / 'key.onnx')}"


def detector(folder):
    """Its box moves with the picture, and its label needs escaping."""
    rows = ssd_rows((0, 0.9, 0.1, 0.2, 0.6, 0.7))
    gains = {"rows": ssd_rows((0, 0, 0.0005, 0, 0.0005, 0))}
    names = {"names": repr(['a "naïve" \\ one'])}
    return save_model(folder / "detector.onnx", {"rows": rows}, gains, metadata=names)


def classifier(folder):
    return save_classifier(folder / "classifier.onnx", [0.1, 0.9])


def _raw(pixel_format, size=SIZE):
    return "-f", "rawvideo", "-pixel_format", pixel_format, "-video_size", size, "-framerate", RATE


def frames_in(pixel_format):
    output = "-pix_fmt", pixel_format, "-f", "rawvideo", "-"
    return ffmpeg(*_raw("rgb24"), "-i", "-", *output, input=FRAMES.tobytes()).stdout


def by_command(chain, data, pixel_format, output_format=None, size=SIZE):
    output = "-pix_fmt", output_format or pixel_format, "-f", "rawvideo", "-"
    return vinfer(*_raw(pixel_format, size), "-i", "-", "-vf", chain, *output, input=data).stdout


def objects_by_command(chain, data, pixel_format):
    output = "-detections", "-", "-f", "null", "/dev/null"
    result = vinfer(*_raw(pixel_format), "-i", "-", "-vf", chain, *output, input=data)
    objects = [line["objects"] for line in parse(result.stdout)]
    assert all(objects)
    return objects
