"""Runs vinfer on Mesa's software device under the validation layers, which must stay silent, and
compares its pictures with the CPU's."""

import functools
import json
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from installed import has_every_runtime
from networks import save_network
from networks.compare import random_picture, run_onnx_runtime
from support import BUILD, VINFER, run

needs_lavapipe = pytest.mark.skipif(
    not has_every_runtime(), reason="lavapipe and the validation layers come with the conda road"
)


class Device(NamedTuple):
    subgroup: int = 8
    matrix_units: bool = True

    def __str__(self):
        return f"subgroup{self.subgroup}-{self.shaders}"

    @property
    def shaders(self):
        return "matrix" if self.matrix_units and self.subgroup == 8 else "tiled"


# With subgroups of 4 it offers no matrix units, and with 16 vinfer must pass them over.
DEVICES = [Device(4), Device(8), Device(8, False), Device(16)]
QUICKEST = Device(8, False)


@functools.cache
def vulkan_files():
    cache = (BUILD / "CMakeCache.txt").read_text()
    return Path(re.search(r"^VINFER_RUNTIME:\w+=(.*)$", cache, re.MULTILINE)[1]) / "share/vulkan"


def on_device(*command, device=QUICKEST, fault=None, cache=None, **options):
    """`fault` is a name and a number for tests/vulkan/faults.c, whose counts become `.counts`."""
    name, number = fault or ("none", 0)
    # The validation layers judge by the real device, except where they must believe in a shape.
    layers = ["VK_LAYER_VINFER_faults", "VK_LAYER_KHRONOS_validation"]
    (driver,) = (vulkan_files() / "icd.d").glob("lvp_icd*.json")
    with tempfile.TemporaryDirectory() as folder:
        # The layers would write to standard output, where the frames go.
        log = Path(folder) / "validation.log"
        environment = os.environ | {
            "VK_DRIVER_FILES": str(driver),
            "LP_NATIVE_VECTOR_WIDTH": str(32 * device.subgroup),
            "VK_LAYER_PATH": f"{BUILD / 'test-layers'}:{vulkan_files() / 'explicit_layer.d'}",
            "VK_INSTANCE_LAYERS": ":".join(layers[::-1] if name == "shape" else layers),
            "VK_LOADER_LAYERS_DISABLE": "~implicit~",
            "VK_KHRONOS_VALIDATION_LOG_FILENAME": str(log),
            "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn,perf",
            "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
            "MESA_SHADER_CACHE_DIR": str(BUILD / "shader-cache" / str(device.subgroup)),
            "XDG_CACHE_HOME": str(cache or folder),
            "VINFER_FAULT": name,
            "VINFER_FAULT_AT": str(number),
        }
        result = run(*command, env=environment, **options)
        used_device = "device: alive=" in result.stderr
        assert not used_device or log.read_text() == "", "the validation layers are not silent"
    result.stdout = re.sub(rb"Validation Layer Info[^\n]*\n", b"", result.stdout)
    for line in re.findall(r"device: alive=.*\n", result.stderr):
        result.counts = {name: int(n) for name, n in re.findall(r"(\w+)=(-?\d+)", line)}
        assert result.counts["alive"] == 0, "objects of the device were leaked"
        result.stderr = result.stderr.replace(line, "")
    return result


def moving(size="70x46", frames=2):
    return ["-f", "lavfi", "-i", f"testsrc2=s={size},noise=alls=8:allf=t,trim=end_frame={frames}"]


def filtered(source, chain, pix_fmt, runs=run, **options):
    """The result's `.samples` are from 0 to 1, and `.ran` is the filter's summary."""
    with tempfile.TemporaryDirectory() as folder:
        summary, frames = Path(folder) / "summary.json", Path(folder) / "frames"
        output = ["-an", "-dn", "-summary", summary, "-f", "rawvideo", frames]
        command = [VINFER, "-v", "info", *source, "-vf", f"format={pix_fmt},{chain}", *output]
        result = runs(*command, **options)
        (result.ran,) = json.loads(summary.read_text())["filters"]
        depth = re.search(r"(10|16|32)le", pix_fmt)
        kinds = {None: ("u1", 255), "10": ("<u2", 1023), "16": ("<u2", 65535), "32": ("<f4", 1)}
        kind, peak = kinds["16" if pix_fmt == "p010le" else depth and depth[1]]
        result.samples = np.fromfile(frames, kind) / peak
    return result


def decibels(actual, expected):
    assert actual.shape == expected.shape and expected.std() > 0.01
    return -10 * np.log10(np.mean((actual - expected) ** 2) + 1e-20)


def compare(source, chain, pix_fmt="yuv420p", options="", device=QUICKEST, least=50, **more):
    """Runs `chain`, which ends in a vinfer filter's options, exactly on the CPU and with `options`
    on the device. Gives the device's result."""
    expected = filtered(source, f"{chain}:dnn_backend=native:precision=exact", pix_fmt)
    chain += f":dnn_backend=vulkan:matrix_units={int(device.matrix_units)}{options}"
    result = filtered(source, chain, pix_fmt, on_device, device=device, **more)
    assert result.ran["backend"] == "vulkan" and result.counts["submissions"] > 0
    assert decibels(result.samples, expected.samples) >= least
    assert "fault" in more or "the CPU" not in result.stderr, "a path gave way"
    return result


def compare_network(folder, blocks, seed, device, channels=(3, 8, 17, 24, 40), **options):
    """A generated network at an odd size, with neither padding nor the self-check."""
    path = save_network(folder / "net", "onnx", blocks, seed, channels)
    sizes = [(37, 22), (36, 24), (48, 48)]
    size = next(s for s in sizes if run_onnx_runtime(path, random_picture(0, *s)) is not None)
    arithmetic = "matrix" if device.matrix_units else "tiled"
    result = on_device(
        BUILD / "unit" / "compare_executors", path, *size, arithmetic, device=device, **options
    )
    ran, precision, distance = result.stdout.decode().split()
    assert (ran, precision) == (device.shaders, "f16")
    assert float(distance) >= 55
