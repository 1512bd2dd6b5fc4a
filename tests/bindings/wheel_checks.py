"""What holds only for an installed wheel. tools/test-wheel runs these beside python_checks.py."""

import importlib.metadata
import re
import sys
from pathlib import Path

import pytest
import vinfer
from hosts import detector
from support import ROOT, run

PACKAGE = Path(vinfer.__file__).parent
LIBRARIES = sorted(PACKAGE.rglob("*.so"))


def test_it_needs_only_the_c_library():
    assert not PACKAGE.is_relative_to(ROOT)
    assert {path.stem for path in LIBRARIES} == {"libvinfer", "vinfer-onnx", "vinfer-openvino"}
    for path in LIBRARIES:
        needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path).stdout.decode())
        assert all(re.match(r"(lib(c|m|dl|pthread)\.so|ld-linux)", name) for name in needed), needed


def test_it_exports_only_its_own_names():
    for path in LIBRARIES:
        names = run("nm", "-D", "--defined-only", "-j", path).stdout.decode().split()
        assert names and all(name.startswith("vinfer_") for name in names)


def test_its_ffmpeg_is_lgpl_and_the_licences_come_with_it():
    files = {path.name: path for path in importlib.metadata.files("vinfer")}
    assert {"LICENSE", "expat.txt", "libyaml.txt", "utf8proc.txt"} <= set(files)
    assert "LESSER GENERAL PUBLIC LICENSE" in files["ffmpeg.txt"].read_text()
    assert "LGPL version 2.1 or later" in files["ffmpeg.txt"].read_text()


def test_a_missing_runtime_is_to_be_had_from_pip():
    with pytest.raises(vinfer.Error, match="not installed.*pip install onnxruntime"):
        vinfer.Filter("sr", dnn_backend="torch")


TOGETHER = """
import {}, numpy, sys
picture = numpy.full((48, 64, 3), 100, numpy.uint8)
for backend in "onnx", "openvino":
    assert vinfer.Detector(sys.argv[1], dnn_backend=backend)(picture)
large = vinfer.Filter("sr", model="fast")(picture)
assert av.VideoFrame.from_ndarray(large, "rgb24").reformat(format="yuv420p").width == 128
assert cv2.rectangle(large, (0, 0), (9, 9), (255, 0, 0)) is large
assert onnxruntime.InferenceSession(sys.argv[1]) and openvino.Core().compile_model(sys.argv[1])
"""


@pytest.mark.parametrize("order", [1, -1])
def test_beside_pyav_opencv_and_the_runtimes_in_either_order(tmp_path, order):
    packages = ["vinfer", "av", "cv2", "onnxruntime", "openvino"][::order]
    run(sys.executable, "-c", TOGETHER.format(", ".join(packages)), detector(tmp_path))
