"""The Vulkan executor on each kind of software device. `.ci/run vulkan` runs this; `make test` does
not, since lavapipe takes up to a second to compile each pipeline."""

import csv
import os

import numpy as np
import pytest
from lavapipe import DEVICES, Device, compare, compare_network, moving, needs_lavapipe, on_device
from models import Net
from networks import WRITERS
from support import DATA, HAS_DATA, VINFER, needs_data

pytestmark = needs_lavapipe
on_each_device = pytest.mark.parametrize("device", DEVICES, ids=str)

EFFORT = int(os.environ.get("VINFER_TEST_EFFORT", 1))  # multiplies the number of seeds
BLOCKS = list(WRITERS["onnx"].BLOCKS)
NETWORKS_A_DEVICE = 4


@pytest.mark.parametrize("seed", range(EFFORT))
@pytest.mark.parametrize("part", range(NETWORKS_A_DEVICE))
@on_each_device
def test_random_networks(tmp_path, device, part, seed):
    """For each seed, the devices share out every block among them."""
    index = DEVICES.index(device) * NETWORKS_A_DEVICE + part
    shuffled = np.random.default_rng(seed).permutation(BLOCKS)
    blocks = np.array_split(shuffled, len(DEVICES) * NETWORKS_A_DEVICE)[index]
    compare_network(tmp_path, blocks, 100 * seed + index, device)


@pytest.mark.parametrize("shape", [16_16_16, 8_16_16])
def test_matrices_of_the_shapes_that_gpus_have(tmp_path, shape):
    """Lavapipe offers only 8, but cuts larger ones into those."""
    if b"Mesa 26.2." not in on_device(VINFER, "backends").stdout:
        pytest.skip("only lavapipe 26.2 is known to compute a shape that it does not offer")
    compare_network(tmp_path, ["any_convolution"], 0, Device(8), (20,), fault=("shape", shape))


@on_each_device
@pytest.mark.parametrize(
    "chain",
    ["sr=model=fast", "sr=model=standard:scale_factor=3", "sr=model=best", "restore=scene=0"],
)
def test_built_in_models(device, chain):
    compare(moving(frames=3), chain, device=device)


def golden_rows():
    if not HAS_DATA:
        return []
    with open(DATA / "golden" / "cases.tsv") as table:
        return list(csv.DictReader(table, delimiter="\t"))


@needs_data
@on_each_device
@pytest.mark.parametrize("row", golden_rows(), ids=lambda row: row["model"])
def test_goldens(device, row):
    chain = f"dnn_processing=model={DATA / 'models/process' / row['model']}:{row['options']}"
    pix_fmt = "gray" if "gray" in row["input"] else "rgb24"
    compare(["-i", DATA / "golden" / row["input"]], chain, pix_fmt, device=device)


@needs_data
@on_each_device
def test_rife(device):
    model = "rife_v4.14_11ch" if device.matrix_units else "rife_v4.0_3inputs"
    source = ["-t", "0.06", "-i", DATA / "media" / "bunny-360p.mp4"]
    chain = f"scale=96:64,dnn_interpolate=model={DATA / 'models/video' / model}.onnx"
    compare(source, chain, device=device)


def test_ten_bits_keep_their_promise():
    ran = compare(moving(), "sr=model=standard", "yuv420p10le", device=Device(8), least=62).ran
    assert ran["precision"] == "f16"


def test_a_4k_frame_passes_through_buffers_of_128_mib():
    """`memory` would hold it whole, so the tiles are the device's."""
    result = compare(moving("3840x2160", 1), "sr=model=fast:memory=8Gi")
    assert result.ran["requests"] > 1
    assert result.counts["largest"] <= 128 << 20
    assert result.counts["submissions"] > 2 * result.ran["requests"], "long work is cut short"


@pytest.mark.parametrize(("fault", "count"), [("memory", "allocations"), ("lost", "uses")])
def test_each_call_may_fail(tmp_path, fault, count):
    chain = f"dnn_processing=model={Net(3).save(tmp_path)}:dnn_backend=vulkan:async=0"
    (folder := tmp_path / "out").mkdir()
    command = [VINFER, *moving("24x16", 1), "-vf", chain + ":matrix_units=0", folder / "out.nut"]
    calls = on_device(*command).counts[count]
    (folder / "out.nut").unlink()
    for call in range(1, calls + 1):
        said = on_device(*command, fault=(fault, call), status=1).stderr
        assert ("of memory" if fault == "memory" else "GPU was lost") in said
        assert not list(folder.iterdir())
