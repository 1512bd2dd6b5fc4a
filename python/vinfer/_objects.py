"""The types of what detectors and classifiers give. The library's JSON decides the keys."""

from typing import TypedDict


class Attribute(TypedDict):
    """What a classifier made of an object."""

    label: str
    score: float


# `class` is a keyword, so the usual syntax cannot declare it.
_EveryObject = TypedDict(
    "_EveryObject",
    {"label": str, "class": int, "score": float, "box": list[int], "attributes": list[Attribute]},
)


class Object(_EveryObject, total=False):
    """A thing in a picture. `box` is [x, y, width, height], in pixels."""

    track: int
    keypoints: list[list[float]]
    outlines: list[list[float]]
    corners: list[float]
