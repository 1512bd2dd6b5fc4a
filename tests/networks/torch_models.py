"""The blocks of well-known restoration networks, small and with random weights."""

import torch
from torch import nn
from torch.nn import functional

WIDTH = 8


def conv(inputs=WIDTH, outputs=WIDTH, size=3, **options):
    return nn.Conv2d(inputs, outputs, size, **{"padding": size // 2} | options)


class Compact(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(conv(3), nn.PReLU(WIDTH), conv(WIDTH, 27), nn.PixelShuffle(3))

    def forward(self, x):
        return (self.body(x) + functional.interpolate(x, scale_factor=3)).clamp(0, 1)


class Fsrcnn(nn.Sequential):
    def __init__(self):
        last = nn.ConvTranspose2d(WIDTH, 3, 9, stride=2, padding=4, output_padding=1)
        super().__init__(
            conv(3, size=5), nn.PReLU(), conv(size=1), nn.BatchNorm2d(WIDTH), nn.GELU(), last
        )


class DenseResidual(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.tail = conv(12), conv(WIDTH, 3)
        self.steps = nn.ModuleList([conv(WIDTH, 4), conv(WIDTH + 4, 4), conv(WIDTH + 8)])

    def forward(self, x):
        height, width = x.shape[2:]
        x = functional.pad(x, (0, width % 2, 0, height % 2), mode="reflect")
        parts = [self.head(functional.pixel_unshuffle(x, 2))]
        for step in self.steps:
            parts.append(functional.leaky_relu(step(torch.cat(parts, 1)), 0.2))
        x = self.tail(functional.interpolate(parts[0] + 0.2 * parts[-1], scale_factor=2))
        return x[:, :, :height, :width]


class Distilling(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = conv(3, padding_mode="replicate")
        self.depthwise = conv(6, 6, groups=6, padding="same", dilation=2)
        self.tail = nn.Sequential(conv(5), nn.SiLU(), conv(WIDTH, 12), nn.PixelShuffle(2))
        self.register_buffer("mean", torch.tensor([0.45, 0.44, 0.4]).view(1, 3, 1, 1))

    def forward(self, x):
        kept, rest = functional.hardswish(self.head((x - self.mean) * 4)).split([2, 6], 1)
        left, right = self.depthwise(rest).chunk(2, 1)
        detail = self.tail(torch.cat([kept, left * (right.sigmoid() - 0.5)], 1))
        return detail + functional.interpolate(x, scale_factor=2, mode="bicubic")


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = conv(3, padding_mode="reflect")
        self.down = nn.Sequential(conv(stride=2), nn.ELU(), nn.MaxPool2d(2), conv(), nn.Mish())
        self.up = nn.Sequential(
            nn.Upsample(scale_factor=2, mode="bilinear"), nn.ConvTranspose2d(WIDTH, WIDTH, 2, 2)
        )
        self.tail = conv(2 * WIDTH, 3)

    def forward(self, x):
        height, width = x.shape[2:]
        skip = self.head(functional.pad(x, (0, (4 - width % 4) % 4, 0, (4 - height % 4) % 4)))
        return x - self.tail(torch.cat([skip, self.up(self.down(skip))], 1))[:, :, :height, :width]


MODELS = {model.__name__: model for model in (Compact, Fsrcnn, DenseResidual, Distilling, UNet)}
