"""vinfer-convert: a checkpoint becomes a model that runs with no options, as PyTorch runs it."""

import json
import os
import shlex
import sys

import numpy as np
import onnx
import pytest
from backends import largest_error, run_chain
from media import make, video
from models import Net, noise
from support import ROOT, run, vinfer

torch = pytest.importorskip("torch")
spandrel = pytest.importorskip("spandrel")
sys.path.insert(0, str(ROOT / "python"))
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

import safetensors.torch  # noqa: E402
from spandrel.architectures.Compact import Compact  # noqa: E402
from spandrel.architectures.ESRGAN import ESRGAN  # noqa: E402
from spandrel.architectures.SPAN import SPAN  # noqa: E402
from vinfer_convert import export  # noqa: E402
from vinfer_convert.__main__ import main  # noqa: E402

# Each with the file it is saved as, and its factor. The last takes only multiples of 4.
NETWORKS = {
    "compact": (lambda: Compact(num_feat=8, num_conv=2, upscale=4), "m.pth", 4),
    "gray": (lambda: Compact(num_in_ch=1, num_out_ch=1, num_conv=1, upscale=1), "m.ckpt", 1),
    "span": (
        lambda: SPAN(num_in_ch=3, num_out_ch=3, feature_channels=8, upscale=2),
        "m.safetensors",
        2,
    ),
    "esrgan": (lambda: ESRGAN(num_filters=8, num_blocks=1, scale=4), "m.pth", 4),
    "unshuffled": (
        lambda: ESRGAN(in_nc=12, num_filters=8, num_blocks=1, scale=4, shuffle_factor=2),
        "m.pth",
        2,
    ),
}


def save(folder, name):
    """Random weights, with a last layer that spreads the result over the range of a picture."""
    torch.manual_seed(1)
    network = NETWORKS[name][0]()
    last = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)][-1]
    if isinstance(network, ESRGAN):
        last.weight.data *= 20
    if not isinstance(network, Compact):
        last.bias.data += 0.5
    path = folder / NETWORKS[name][1]
    if path.suffix == ".safetensors":
        safetensors.torch.save_file(network.state_dict(), path)
    else:
        torch.save({"params_ema": network.state_dict()}, path)
    return path


def check_against_pytorch(checkpoint, model, height, width):
    network = spandrel.ModelLoader().load_from_file(checkpoint)
    shape = (1, height, width, network.input_channels)
    frames = np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    expected = network(torch.from_numpy(frames).permute(0, 3, 1, 2) / 255).permute(0, 2, 3, 1)
    expected = (expected * 255).round().numpy()
    assert expected.std() > 5
    frames = frames if network.input_channels == 3 else frames[..., 0]
    assert largest_error(run_chain(f"dnn_processing=model={model}", frames), expected) <= 1


@pytest.mark.parametrize("name", NETWORKS)
def test_runs_as_in_pytorch(name, tmp_path):
    checkpoint, model = save(tmp_path, name), tmp_path / "m.onnx"
    assert main([str(checkpoint), str(model)]) == 0
    for height, width in (32, 48), (29, 42):
        check_against_pytorch(checkpoint, model, height, width)
    report = vinfer("inspect", model, "--json", "--option", "dnn_backend=native").stdout
    signature = json.loads(report)["signature"]
    assert signature["scale"] == [NETWORKS[name][2]] * 2 and signature["input_white"] == 1


@pytest.mark.parametrize("name", ["compact", "gray"])
def test_the_command_that_it_suggests_runs(name, tmp_path, capsys):
    assert main([str(save(tmp_path, name)), str(tmp_path / "my model.onnx")]) == 0
    make(tmp_path / "in.mp4", "-f", "lavfi", "-i", "testsrc2=s=32x32:d=0.08")
    vinfer(*shlex.split(capsys.readouterr().out.splitlines()[-1])[1:], cwd=tmp_path)
    assert video(tmp_path / "out.mp4")["width"] == 32 * min(NETWORKS[name][2], 2)


def test_a_trace_that_holds_for_one_size_is_fixed_at_one(tmp_path, monkeypatch, capsys):
    forward = Compact.forward
    monkeypatch.setattr(Compact, "forward", lambda self, x: forward(self, x) * int(x.shape[3]) / 99)
    monkeypatch.setattr(export, "FIXED_SIZE", (48, 32))
    checkpoint, model = save(tmp_path, "compact"), tmp_path / "m.onnx"
    assert main([str(checkpoint), str(model)]) == 0
    assert "48x32 alone" in capsys.readouterr().out
    shape = onnx.load(model).graph.input[0].type.tensor_type.shape
    assert [axis.dim_value for axis in shape.dim] == [1, 3, 32, 48]


def test_an_operator_with_no_onnx_form_is_named_and_no_more(tmp_path, monkeypatch, capfd):
    forward = Compact.forward
    monkeypatch.setattr(Compact, "forward", lambda self, x: forward(self, x).lgamma())
    assert main([str(save(tmp_path, "compact")), str(tmp_path / "m.onnx"), "--size", "8x8"]) == 1
    said = capfd.readouterr()
    assert "lgamma" in said.err and said.err.count("\n") == 1 and not said.out


def test_an_export_that_disagrees_is_not_written(tmp_path, monkeypatch, capsys):
    forward = Compact.forward
    monkeypatch.setattr(
        Compact, "forward", lambda self, x: forward(self, x) + 0.01 * torch.jit.is_tracing()
    )
    model = tmp_path / "m.onnx"
    model.write_text("earlier")
    assert main([str(save(tmp_path, "compact")), str(model), "--size", "16x16"]) == 1
    assert "codes from PyTorch" in capsys.readouterr().err
    assert model.read_text() == "earlier"


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def truncate(path):
    path.write_bytes(save(path.parent, "compact").read_bytes()[:2000])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "No such file"),
        (lambda path: torch.save({"a": MakesFolder(path.parent / "ran")}, path), "run its code"),
        (lambda path: torch.save({"weight": torch.ones(2)}, path), "no network that spandrel"),
        (lambda path: torch.save([1, 2], path), "no network that spandrel"),
        (lambda path: torch.save(Compact(num_in_ch=4, num_out_ch=4).state_dict(), path), "4 chan"),
        (lambda path: torch.jit.trace(torch.nn.ReLU(), torch.ones(1)).save(path), "TorchScript"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "git lfs"),
        (lambda path: path.write_bytes(b""), "is damaged"),
        (truncate, "is damaged"),
    ],
)
def test_refusals(make, words, tmp_path, capsys):
    make(tmp_path / "m.pth")
    assert main([str(tmp_path / "m.pth"), str(tmp_path / "m.onnx")]) == 1
    assert words in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} <= {"m.pth"}


def test_without_its_extra_it_says_what_to_install(tmp_path):
    (tmp_path / "m.pth").touch()
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, "-S", "-m", "vinfer_convert", "m.pth", "m.onnx"]  # no packages
    assert "vinfer[convert]" in run(*command, cwd=tmp_path, env=environment, status=1).stderr


@pytest.mark.parametrize("name", ["compact", "span"])
def test_the_command_names_the_tool(name, tmp_path):
    assert "vinfer-convert" in vinfer("inspect", save(tmp_path, name), status=1).stderr


@pytest.mark.parametrize(
    ("stated", "found", "words"),
    [
        ({"factor": 2, "size_multiple": 8}, 8, ""),
        ({"factor": 3, "size_multiple": 8}, 1, "does not keep to the factor"),
        ({"factor": 2, "size_multiple": "8 or so"}, None, "vinfer.size_multiple is '8 or so'"),
        ({"factor": 0}, None, "from 1 to 32"),
    ],
)
def test_a_stated_size_rule_is_confirmed_and_then_kept_to(stated, found, words, tmp_path):
    net, frames = Net(), noise(1, 10, 12)
    path = net.save(tmp_path)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {f"vinfer.{key}": str(stated[key]) for key in stated})
    onnx.save(model, path)
    result = run_chain(f"dnn_processing=model={path}", frames, status=0 if found else 1)
    assert words in result.stderr and bool(words) == bool(result.stderr)
    if found:
        padded = np.pad(frames[0], ((0, -12 % found), (0, -10 % found)), "edge")
        assert largest_error(result, net.apply(padded)[:24, :20]) <= 1
