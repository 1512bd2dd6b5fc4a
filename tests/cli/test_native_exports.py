"""The native engine on what PyTorch really exports, and on the published models."""

import csv

import numpy as np
import pytest
from networks.compare import assert_same, random_picture, run_network, runnable_isas
from PIL import Image
from support import DATA, HAS_DATA, needs_data, vinfer

CASES = DATA / "golden" / "cases.tsv"
GOLDEN = list(csv.DictReader(CASES.read_text().splitlines(), delimiter="\t")) if HAS_DATA else []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize("name", ["Compact", "Fsrcnn", "DenseResidual", "Distilling", "UNet"])
def test_pytorch_export(name, opset, tmp_path):
    import torch
    from networks.torch_models import MODELS

    torch.manual_seed(opset)
    model, path = MODELS[name]().eval(), tmp_path / "net.onnx"
    torch.onnx.export(
        model,
        torch.zeros(1, 3, 16, 16),
        path,
        input_names=["x"],
        dynamic_axes={"x": {2: "height", 3: "width"}},
        opset_version=opset,
        dynamo=False,
    )
    picture = random_picture(opset, 29, 18)
    expected = model(torch.from_numpy(picture)[None]).detach().numpy().reshape(3, -1)
    assert_same(run_network(path, picture, "dnn_backend=native:precision=exact"), expected)


@needs_data
@pytest.mark.parametrize("isa", runnable_isas())
@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["model"])
def test_golden(case, isa):
    expected = np.asarray(Image.open(DATA / "golden" / case["expected"]))
    options = (
        f"model={case['model']}:{case['options']}:dnn_backend=native:precision=exact:isa={isa}"
    )
    result = vinfer(
        *["-i", DATA / "golden" / case["input"], "-vf", f"dnn_processing={options}"],
        *["-f", "rawvideo", "-pix_fmt", "gray" if expected.ndim == 2 else "rgb24", "-"],
        cwd=DATA / "models" / "process",
    )
    actual = np.frombuffer(result.stdout, np.uint8).reshape(expected.shape)
    assert np.abs(actual.astype(int) - expected).max() <= int(case["max_error"])
