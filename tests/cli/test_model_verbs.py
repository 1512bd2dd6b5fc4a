"""vinfer backends, inspect and bench."""

import json
import os
import shlex

import numpy as np
import pictures
import pytest
from backends import BACKENDS, listing, require
from models import Net, save_onnx
from support import DATA, needs_data, vinfer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def inspect(model):
    return json.loads(vinfer("inspect", model, "--json").stdout)


def run_suggestion(command, folder):
    words = shlex.split(command)
    assert words[:3] == ["vinfer", "-i", "in.mp4"]
    return vinfer("-f", "lavfi", "-i", "testsrc2=s=32x32:d=0.08", *words[3:], cwd=folder)


def test_backends():
    text = vinfer("backends").stdout.decode()
    assert set(listing()) == {*BACKENDS, "vulkan"}  # whose entry test_vulkan.py checks
    for name in BACKENDS:
        entry = listing()[name]
        if entry["available"]:
            assert any("cpu" in device.lower() for device in entry["devices"])
            assert f"{name:11} {entry['version']}\n" in text
        else:
            assert "`make build` installs" in entry["reason"] and entry["reason"] in text


@pytest.mark.parametrize(
    ("form", "name", "backends"),
    [
        ("ir", "OpenVINO IR", ["native", "openvino"]),
        ("onnx", "ONNX", ["native", "openvino", "onnx"]),
        ("pb", "TensorFlow", ["native", "tensorflow", "openvino"]),
    ],
)
def test_inspect(tmp_path, form, name, backends):
    found = inspect(Net(channels=3, scale=2, hidden=8).save(tmp_path, form, batch=1))
    shape = [1, None, None, 3] if form == "pb" else [1, 3, None, None]
    assert found["format"] == name
    assert found["inputs"] == [{"name": "x", "type": "f32", "shape": shape}]
    assert [output["name"] for output in found["outputs"]] == ["y"]
    assert (found["layout"], found["channels"]) == ("nhwc" if form == "pb" else "nchw", 3)
    assert [o["count"] for o in found["operators"] if o["name"].startswith("Conv")] == [2]
    assert (found["scale"], found["cost_per_pixel"]) == (2, 9 * (3 * 8 + 8 * 12))
    assert found["backends"] == [b for b in backends if listing()[b]["available"]]


def test_inspect_finds_torchscripts_input_by_trial(tmp_path):
    require("torch")
    found = inspect(Net(channels=1, scale=3).save(tmp_path, "pt"))
    assert (found["format"], found["channels"], found["scale"]) == ("TorchScript", 1, 3)
    assert found["backends"] == ["torch"]


def test_the_suggested_command_runs_whatever_the_name(tmp_path):
    model = Net().save(tmp_path, name="it's 100%: a, [b]; $c \\ 模型")
    text = vinfer("inspect", model).stdout.decode()
    assert "x  f32 [?,1,?,?]" in text and "Conv x2" in text and "native      yes" in text
    run_suggestion(text.split("\ntry")[1], tmp_path)
    assert (tmp_path / "out.mp4").exists()


def test_names_from_a_file_stay_text(tmp_path):
    picture = ("float32", [1, 1, None, None])
    name = '"\x1b[2J#'
    model = save_onnx(tmp_path / "m", [("Relu", [name], ["y"])], {name: picture}, {"y": picture})
    model.write_bytes(model.read_bytes().replace(b"J#", b"J\xff"))
    model = model.rename(tmp_path / os.fsdecode(b"\xfe.onnx"))
    assert inspect(model)["inputs"][0]["name"] == '"\x1b[2J\ufffd'
    assert b"\x1b" not in vinfer("inspect", model).stdout


def test_inspect_tells_a_classifier_and_why_a_backend_refuses(tmp_path):
    require("onnx")
    nodes = [("ReduceMean", ["x"], ["y"], {"axes": [2, 3], "keepdims": 0})]
    ends = {"x": (np.float32, [1, 3, 8, 8])}, {"y": (np.float32, [1, 3])}
    found = inspect(save_onnx(tmp_path / "m.onnx", nodes, *ends))
    assert found["filter"] == "dnn_classify" and "onnx" in found["backends"]
    assert found["refusals"][0]["backend"] == "native"
    assert b'"objects"' in run_suggestion(found["command"], tmp_path).stdout


def test_inspect_tells_a_scale_from_a_shaved_border(tmp_path):
    shaver = pictures.model(
        tmp_path, [("Conv", ["x", "w"], ["y"])], 1, {"w": np.ones((1, 1, 9, 9))}
    )
    assert inspect(shaver)["scale"] == 1


@needs_data
def test_inspect_tells_a_detector():
    require("openvino")
    found = inspect(DATA / "models" / "detect" / "face-detection-retail-0004.xml")
    assert (found["filter"], found["backends"]) == ("dnn_detect", ["openvino"])


def test_bench_names_one_of_its_rows_as_the_best(tmp_path):
    arguments = ["bench", Net().save(tmp_path), "--size", "16x16", "--seconds", "0.01"]
    found = json.loads(vinfer(*arguments, "--json").stdout)
    rows = found["results"]
    readers = {b for b in ("native", "openvino", "onnx") if listing()[b]["available"]}
    assert {(row["backend"], row["async"]) for row in rows} == {
        (b, a) for b in readers for a in (0, 1)
    }
    assert found["best"] in rows
    assert found["best"]["fps"] * 1.031 >= max(row["fps"] for row in rows)
    run_suggestion(found["command"], tmp_path)
    text = vinfer(*arguments, "--backend", "native").stdout.decode()
    assert "best: dnn_backend=native:async=" in text and "openvino" not in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["inspect"], 2, "MODEL is missing"),
        (["inspect", "absent.onnx"], 1, "absent.onnx: No such file"),
        (["bench", "net.onnx", "--size", "big"], 2, "--size"),
        (["bench", "net.onnx", "--backend", "abacus"], 2, "no backend 'abacus'"),
        (["bench", "net.onnx", "--option", "precison=exact"], 2, "precision"),
        (["bench", "net.onnx", "--option", "device=abacus"], 1, "no device 'abacus'"),
    ],
)
def test_failures(tmp_path, arguments, status, message):
    Net().save(tmp_path)
    assert message in vinfer(*arguments, cwd=tmp_path, status=status).stderr
