"""What the writers of all formats share."""

import numpy as np


class BaseWriter:
    BLOCKS: dict

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.channels = 3

    @classmethod
    def block(cls, function):
        cls.BLOCKS[function.__name__] = function
        return function

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def integers(self, low, high, count):
        """Both ends included."""
        return self.random.integers(low, high + 1, count).tolist()

    def uniform(self, low, high, *shape):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def weights(self, *shape, fan_in=None, gain=1.0):
        """They keep the spread of the values. By default, the first dimension is the output."""
        reach = gain * (3 / (fan_in or np.prod(shape[1:]))) ** 0.5
        return self.uniform(-reach, reach, *shape)

    def bias(self, count, offset=0.0):
        return self.uniform(offset - 0.1, offset + 0.1, count)


def as_array(value, integer):
    """Python's numbers and lists become f32, or integers of the format's usual type."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    array = np.asarray(value)
    return array.astype(np.float32 if array.dtype.kind == "f" and array.size else integer)
