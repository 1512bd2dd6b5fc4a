"""Exports a network as ONNX, as freely sized as still gives PyTorch's results."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import onnx
import onnxruntime
import torch

from . import ConversionError
from .checkpoint import Network

OPSET = 17
TOLERANCE = 0.5  # 8-bit codes, so that the rounded results differ by one at most
FIXED_SIZE = (256, 256)
Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Export:
    content: bytes
    sizes: str  # those that it takes, in words
    error: float  # the largest that the check saw, in 8-bit codes


class _Whole(torch.nn.Module):
    """What calling a spandrel network does. Its padding is in the graph because that mirrors the
    picture, where vinfer's own would repeat the edge and give other results beside it."""

    def __init__(self, network: Network, multiple: int) -> None:
        super().__init__()
        self.model = network.model
        self.call: Callable[[torch.nn.Module, torch.Tensor], torch.Tensor] = network._call_fn
        self.scale = network.scale
        self.multiple = multiple

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        if self.multiple == 1:
            return self.call(self.model, picture).clamp(0, 1)
        height, width = picture.shape[2:]
        right, below = (
            (self.multiple - n % self.multiple) % self.multiple for n in (width, height)
        )
        padded = torch.nn.functional.pad(picture, (0, right, 0, below), "reflect")
        result = self.call(self.model, padded).clamp(0, 1)
        return result[:, :, : height * self.scale, : width * self.scale]


def _allowed(network: Network, size: Size) -> Size:
    across, down = network.size_requirements.get_padding(*size)
    return size[0] + across, size[1] + down


def _picture(network: Network, size: Size) -> torch.Tensor:
    """Smooth shapes with some grain. On pure noise, trained networks are needlessly unstable."""
    random = torch.Generator().manual_seed(size[0])
    shapes = torch.rand(1, network.input_channels, 7, 7, generator=random)
    smooth = torch.nn.functional.interpolate(shapes, size[::-1], mode="bilinear")
    return 0.9 * smooth + 0.1 * torch.rand(smooth.shape, generator=random)


@contextmanager
def _no_output() -> Iterator[None]:
    """When it fails, the exporter's C++ prints the whole graph to standard output."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _trace(network: Network, size: Size, open_axes: dict[int, str]) -> onnx.ModelProto:
    file = io.BytesIO()
    picture = _picture(network, size)
    whole = _Whole(network, network.size_requirements.multiple_of if open_axes else 1).eval()
    with torch.no_grad(), _no_output():
        whole(picture)  # some networks fold their branches into one set of weights as they run
        torch.onnx.export(
            whole,
            (picture,),
            file,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={
                "input": open_axes,
                "output": {at: f"output_{name}" if at else name for at, name in open_axes.items()},
            },
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _least_side(network: Network) -> int:
    """Mirroring needs more pixels than it adds."""
    return int(max(network.size_requirements.minimum, network.size_requirements.multiple_of))


def _serialise(model: onnx.ModelProto, network: Network, **sizes: int) -> bytes:
    """With the metadata that docs/models.md lists. A `scale` of 255 is a range of 0 to 1."""
    facts = {"scale": 255, "output_scale": 255, "channel_order": "rgb", **sizes}
    onnx.helper.set_model_props(
        model,
        {"architecture": network.architecture.name}
        | {f"vinfer.{key}": str(value) for key, value in facts.items()},
    )
    return bytes(model.SerializeToString())


def _largest_error(content: bytes, network: Network, sizes: list[Size], batch: int) -> float:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # a failure is raised too
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    largest = 0.0
    for size in sizes:
        first = _picture(network, size)
        pictures = [first, 1 - first][:batch]
        expected = torch.cat([network(picture) for picture in pictures])
        result = torch.from_numpy(session.run(None, {"input": torch.cat(pictures).numpy()})[0])
        if result.shape != expected.shape:
            raise ValueError(f"at {size[0]}x{size[1]} its result has another size than PyTorch's")
        error = 255 * float((result - expected).abs().max())
        if not error <= TOLERANCE:  # NaN too
            raise ValueError(f"at {size[0]}x{size[1]} it is {error:.1f} codes from PyTorch")
        largest = max(largest, error)
    return largest


def _export_open(network: Network, takes_batches: bool) -> Export:
    least = _least_side(network)
    # A trace keeps the branches that its own size took. An odd one takes those that pad, and none
    # of the short cuts for a training size. The check then takes sizes of other kinds.
    traced = least + 67, least + 53
    axes = {2: "height", 3: "width"} | ({0: "batch"} if takes_batches else {})
    model = _trace(network, traced, axes)
    content = _serialise(model, network, factor=network.scale, size_multiple=1, size_minimum=least)
    sizes = [_allowed(network, (96, 64)), (max(least, 37), max(least, 46))]
    error = _largest_error(content, network, sizes, 2 if takes_batches else 1)
    return Export(content, "any size", error)


def _export_fixed(network: Network, size: Size) -> Export:
    size = _allowed(network, size)
    content = _serialise(_trace(network, size, {}), network)
    error = _largest_error(content, network, [size], 1)
    return Export(content, f"{size[0]}x{size[1]} alone, so vinfer cuts frames into tiles", error)


def export(network: Network, size: Size | None) -> Export:
    """With no `size`, it fixes one only for a network whose trace holds for no other."""
    if not size and not network.size_requirements.square:
        for takes_batches in True, False:
            try:
                return _export_open(network, takes_batches)
            except Exception:  # if the cause was not the open sizes, it is told below
                continue
    try:
        return _export_fixed(network, size or FIXED_SIZE)
    except Exception as error:  # the exporter and the runtime raise many kinds
        cause = str(error).strip().partition("\n")[0][:300]
        raise ConversionError(
            f"this {network.architecture.name} network cannot be exported as ONNX: {cause}"
        ) from error
