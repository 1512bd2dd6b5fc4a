"""The networks in PyTorch, and the loop that a careful user of it would write.

rival.py NETWORK DEVICE WIDTH HEIGHT BATCH OUTPUT DECODER...

DECODER writes yuv420p frames. They go to the device as bytes, in batches, and all else happens
there in f16. The results come back as yuv420p, and are written to OUTPUT unless that is `-`.
"""

import fcntl
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import BufferedReader
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pixel_shuffle

# BT.709, from Y, U and V in 0-1 about zero.
TO_RGB = torch.tensor([[1, 0, 1.5748], [1, -0.1873, -0.4681], [1, 1.8556, 0]])


class Compact(nn.Module):
    """Real-ESRGAN's compact upscaler, on RGB."""

    channels = 3

    def __init__(self, width: int, depth: int, scale: int) -> None:
        super().__init__()
        self.scale = scale
        self.body = nn.Sequential()
        for inputs in [3] + [width] * depth:
            self.body.append(nn.Conv2d(inputs, width, 3, padding=1)).append(nn.PReLU(width))
        self.body.append(nn.Conv2d(width, 3 * scale**2, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        plain: Tensor = interpolate(x, scale_factor=float(self.scale))
        return pixel_shuffle(self.body(x), self.scale) + plain


class Espcn(nn.Module):
    """ESPCN x2, on luma."""

    channels, scale = 1, 2

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv2d(1, 64, 5, padding=2), nn.Tanh()),
            *(nn.Conv2d(64, 32, 3, padding=1), nn.Tanh()),
            *(nn.Conv2d(32, 4, 3, padding=1), nn.Sigmoid()),
        )

    def forward(self, x: Tensor) -> Tensor:
        return pixel_shuffle(self.body(x), self.scale)


NETWORKS: dict[str, Callable[[], Compact | Espcn]] = {
    "compact": lambda: Compact(24, 8, 2),
    "reference": Espcn,
    "realesr": lambda: Compact(64, 16, 4),
}


def mix(matrix: Tensor, pictures: Tensor) -> Tensor:
    return torch.conv2d(pictures, matrix[:, :, None, None])


class Upscaler:
    """From rows of yuv420p bytes to the same, on the device."""

    def __init__(self, name: str, device: torch.device, width: int, height: int) -> None:
        self.network = NETWORKS[name]()
        weights = torch.load(Path(__file__).with_name(f"{name}.pth"), weights_only=True)
        self.network.load_state_dict(weights)
        self.network.to(device, torch.half).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.to_rgb, self.to_yuv = (m.to(device, torch.half) for m in (TO_RGB, TO_RGB.inverse()))
        self.width, self.height = width, height

    def __call__(self, frames: Tensor) -> Tensor:
        area = self.width * self.height
        luma = frames[:, :area].reshape(-1, 1, self.height, self.width).half()
        chroma = frames[:, area:].reshape(-1, 2, self.height // 2, self.width // 2).half()
        chroma = interpolate(chroma, scale_factor=2.0, mode="bilinear")
        if self.network.channels == 1:
            luma = self.network(luma / 255) * 255
        else:
            rgb = mix(self.to_rgb, torch.cat([(luma - 16) / 219, (chroma - 128) / 224], 1))
            rgb = self.network(rgb.contiguous(memory_format=torch.channels_last)).clamp_(0, 1)
            yuv = mix(self.to_yuv, rgb)
            luma, chroma = yuv[:, :1] * 219 + 16, avg_pool2d(yuv[:, 1:], 2) * 224 + 128
        return torch.cat([luma.flatten(1), chroma.flatten(1)], 1).round_().clamp_(0, 255).byte()


def read_batches(
    pipe: BufferedReader, shape: tuple[int, int], pins: bool, batches: "queue.Queue[Tensor]"
) -> None:
    """The last batch is empty."""
    count = 1
    while count:
        batch = torch.empty(shape, dtype=torch.uint8, pin_memory=pins)
        count = pipe.readinto(batch.numpy().data) // shape[1]
        batches.put(batch[:count])


def main(name: str, device_name: str, sizes: list[int], output: str, decoder: list[str]) -> int:
    width, height, batch_size = sizes
    device = torch.device(device_name)
    on_gpu = device.type != "cpu"
    torch.backends.cudnn.benchmark = True
    upscale = Upscaler(name, device, width, height)
    batches: queue.Queue[Tensor] = queue.Queue(3)
    with ExitStack() as stack, torch.inference_mode():
        process = stack.enter_context(subprocess.Popen(decoder, stdout=subprocess.PIPE))
        file = stack.enter_context(open(output, "wb")) if output != "-" else None
        pipe = cast(BufferedReader, process.stdout)
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
        shape = batch_size, width * height * 3 // 2
        threading.Thread(
            target=read_batches, args=(pipe, shape, on_gpu, batches), daemon=True
        ).start()
        while len(frames := batches.get()):
            results = upscale(frames.to(device, non_blocking=True))
            host = torch.empty(results.shape, dtype=torch.uint8, pin_memory=on_gpu)
            host.copy_(results, non_blocking=not file)
            if file:
                file.write(host.numpy().data)
        if on_gpu:
            getattr(torch, device.type).synchronize()
    return process.returncode


if __name__ == "__main__":
    words = sys.argv[1:]
    sys.exit(main(words[0], words[1], [int(word) for word in words[2:5]], words[5], words[6:]))
