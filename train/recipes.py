"""Each built-in model's shape and schedule, in an order in which they can be trained."""

from dataclasses import dataclass, replace

from network import Shape


@dataclass(frozen=True)
class Recipe:
    shape: Shape
    steps: int
    peak_rate: float
    start: str | None = None
    """The model that it starts from: one above it, or the first release's in train/models."""
    damaged_share: float = 0.25
    """Of an upscaler's patches. More would gain on bad video what it loses on clean pictures."""
    error_floor: float = 4
    """In squared codes. It keeps nearly flat patches from dominating the loss."""
    damages: tuple[str, ...] = ("damaged",)
    """Which of the pool's arrays it draws from."""


_BOTH = ("damaged", "common")
_RESTORE = Shape(32, 3, 7, scale=1, frames=5)
_RESTORE_X2 = replace(_RESTORE, scale=2)
_STANDARD = Shape(16, 5, 4, scale=2)
_BEST = Shape(32, 5, 8, scale=2)
_FAST = Shape(8, 3, 2, scale=2)

RECIPES = {
    # A low floor teaches a restorer to clean flat areas, and a high one then to dare in textures.
    "restore-draft": Recipe(_RESTORE, 24_000, 2e-3),
    "restore": Recipe(_RESTORE, 3_000, 5e-4, "restore-draft", error_floor=16),
    "restore-x2-draft": Recipe(_RESTORE_X2, 6_000, 1.2e-3, "restore-draft"),
    "restore-x2": Recipe(
        _RESTORE_X2, 7_000, 1e-3, "restore-x2-draft", error_floor=30, damages=_BOTH
    ),
    # Only with much damage and a high rate does so small a network learn to tell noise from detail.
    "standard-draft": Recipe(_STANDARD, 4_000, 3e-3, "standard-v1", 0.45),
    "standard-long": Recipe(_STANDARD, 30_000, 2.5e-3, "standard-draft", 0.32, 20),
    "standard-crisp": Recipe(_STANDARD, 4_000, 7e-4, "standard-long", 0.22, 20, _BOTH),
    "standard-careful": Recipe(_STANDARD, 3_000, 5e-4, "standard-crisp", 0.31, 20, _BOTH),
    "best-draft": Recipe(_BEST, 8_500, 2e-3, "standard-crisp", 0.12, 20, _BOTH),
    "best": Recipe(_BEST, 13_000, 1.5e-3, "best-draft", 0.12, 20, _BOTH),
    "fast": Recipe(_FAST, 60_000, 4e-3, None, 0.1, 20),
    "standard-x3": Recipe(replace(_STANDARD, scale=3), 4_000, 2e-3, "standard-crisp", 0.4, 20),
    "fast-x3": Recipe(replace(_FAST, scale=3), 10_000, 2.5e-3, "fast", 0.1, 20),
    "best-x3": Recipe(replace(_BEST, scale=3), 1_000, 1e-3, "best-draft", 0.3, 20),
}

BLENDS = {"standard": ("standard-crisp", "standard-careful")}
"""The mean of two stages' weights, one of which started from the other, does some of what each
does best."""
