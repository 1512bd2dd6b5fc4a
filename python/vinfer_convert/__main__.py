"""The command line. PyTorch is imported only once the arguments are known to be sound."""

import argparse
import os
import re
import shlex
import sys
import warnings
from pathlib import Path

from . import ConversionError


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)
    if not found:
        raise argparse.ArgumentTypeError(f"'{text}' is not a width and a height, such as 256x256")
    return int(found[1]), int(found[2])


def _parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="vinfer-convert",
        description="Converts the checkpoint of a network that spandrel knows, such as Compact, "
        "SPAN or ESRGAN, to ONNX, and checks the result against PyTorch. It reads weights only, "
        "and runs no code from the file.",
    )
    parser.add_argument("checkpoint", type=Path, help="a .pth, .ckpt or .safetensors file")
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    parser.add_argument(
        "--size", type=_size, metavar="WxH", help="export for this size alone; vinfer tiles frames"
    )
    return parser.parse_args(words)


def _check_paths(checkpoint: Path, output: Path) -> None:
    checkpoint.open("rb").close()
    if output.suffix.lower() != ".onnx":
        raise ConversionError(f"the output's name must end in .onnx, and {output} does not")
    if not output.parent.is_dir():
        raise ConversionError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and output.samefile(checkpoint):
        raise ConversionError(f"{output} is the checkpoint itself; name another output")


def _write(output: Path, content: bytes) -> None:
    """A failure leaves an earlier file as it was."""
    hidden = output.with_name(f".vinfer-convert-{os.getpid()}")
    try:
        hidden.write_bytes(content)
        hidden.replace(output)
    except OSError as error:
        raise ConversionError(f"cannot write {output}: {error.strerror}") from error
    finally:
        hidden.unlink(missing_ok=True)


def _convert(checkpoint: Path, output: Path, size: tuple[int, int] | None) -> None:
    _check_paths(checkpoint, output)
    try:
        from .checkpoint import load
        from .export import export
    except ModuleNotFoundError as error:
        raise ConversionError(
            f"{error.name} is not installed; install vinfer with its extra, as vinfer[convert]"
        ) from error
    network = load(checkpoint)
    result = export(network, size)
    _write(output, result.content)
    verb, option = ("upscale", "--model ") if network.scale > 1 else ("restore", "--option model=")
    print(f"{output}: {network.architecture.name}, x{network.scale}, {result.sizes}")
    print(f"It is within {result.error:.3f} of an 8-bit code of PyTorch. Try:")
    print(f"  vinfer {verb} in.mp4 out.mp4 {option}{shlex.quote(str(output))}")


def main(words: list[str] | None = None) -> int:
    arguments = _parse(words)
    try:
        # The tracer warns of everything that might go wrong; the check tells what did.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _convert(arguments.checkpoint, arguments.output, arguments.size)
    except ConversionError as error:
        print(f"vinfer-convert: error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"vinfer-convert: error: {error.filename}: {error.strerror}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
