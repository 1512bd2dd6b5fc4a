"""Which runtimes this machine has, found without asking vinfer: one that is there and does not
work must fail its tests, and not skip them."""

import ctypes.util
import functools
import json
import re

from support import BUILD

# Each backend, and the name that messages give its runtime.
RUNTIMES = {
    "openvino": "OpenVINO",
    "onnx": "ONNX Runtime",
    "tensorflow": "TensorFlow",
    "torch": "LibTorch",
}


def has_every_runtime():
    """The conda road installs them all."""
    road = BUILD / "road"
    return road.exists() and road.read_text().strip() == "conda"


@functools.cache
def is_installed(backend):
    if backend not in RUNTIMES or has_every_runtime():
        return True
    # A module is compiled with the path at which the build found its runtime. OpenVINO's is
    # compiled even if none was found, and then asks the loader.
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    module = [c["command"] for c in commands if c["file"].endswith(f"modules/{backend}/module.c")]
    was_found = any(re.search(r'RUNTIME_PATH=["\\]*[^"\\ ]', command) for command in module)
    return was_found or (backend == "openvino" and bool(ctypes.util.find_library("openvino_c")))


def absence_in(text):
    """The words in `text` that say that a runtime is missing, if it truly is."""
    for backend, title in RUNTIMES.items():
        said = re.search(f"({title}|the {backend} backend) is not installed", text)
        if said and not is_installed(backend):
            return said[0]
    return None
