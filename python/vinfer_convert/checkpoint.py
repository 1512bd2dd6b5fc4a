"""Reads a checkpoint's weights, running none of its code, and has spandrel build their network."""

import pickle
import zipfile
from pathlib import Path
from typing import Any, TypeAlias

import safetensors.torch
import spandrel
import torch

from . import ConversionError

Network: TypeAlias = spandrel.ImageModelDescriptor[torch.nn.Module]


def _refuse_lookalikes(path: Path, start: bytes) -> None:
    if start.startswith(b"version https://git-lfs"):
        raise ConversionError(f"{path} is a Git LFS pointer; fetch the file with `git lfs pull`")
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise ConversionError(f"{path} is an HTML page; download the file from its Raw link")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise ConversionError(f"{path} is TorchScript, which vinfer runs as it is")


def _read_weights(path: Path) -> Any:
    """The format is told from the content, since checkpoints go by many extensions."""
    with path.open("rb") as file:
        start = file.read(64)
        file.seek(0)
        try:
            _refuse_lookalikes(path, start)
            if start[8:9] == b"{":
                return safetensors.torch.load(file.read())
            return torch.load(file, map_location="cpu", weights_only=True)
        except ConversionError:
            raise
        except Exception as error:  # the readers raise many kinds
            if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
                raise ConversionError(
                    f"{path} holds more than weights, and loading the rest would run its code; if "
                    "you trust it, load it in Python and save its state_dict() alone"
                ) from error
            raise ConversionError(
                f"{path} is not a PyTorch or safetensors checkpoint, or is damaged; if it is "
                "truncated, copy or download it again"
            ) from error


def load(path: Path) -> Network:
    weights = _read_weights(path)
    try:
        network = spandrel.ModelLoader().load_from_state_dict(
            spandrel.canonicalize_state_dict(weights)
        )
    except Exception as error:  # weights that fit no network fail in many ways
        raise ConversionError(
            f"{path} holds no network that spandrel {spandrel.__version__} knows; load it with "
            "its maker's code, and save it with torch.onnx.export"
        ) from error
    name = network.architecture.name
    if not isinstance(network, spandrel.ImageModelDescriptor):
        raise ConversionError(f"{path} is {name}, which needs a mask; vinfer has none to give it")
    if not {network.input_channels, network.output_channels} <= {1, 3}:
        raise ConversionError(
            f"{path} is {name} from {network.input_channels} channels to "
            f"{network.output_channels}, and only RGB and gray networks are converted"
        )
    network.model.float().eval()
    return network
