"""The package as a user meets it. tools/test-wheel runs this, and checks its types by the stubs."""

import numpy as np
import vinfer

picture = np.full((48, 64, 3), 100, dtype=np.uint8)
double = vinfer.Filter("sr", model="fast")
large: np.typing.NDArray[np.uint8] = double(picture)
assert large.shape == (96, 128, 3) and abs(large.mean() - 100) < 2
assert all(np.array_equal(frame, large) for frame in double.map([picture, picture]))

try:
    objects: list[vinfer.Object] = vinfer.Detector("missing.onnx", confidence=0.4)(picture)
except vinfer.Error as error:
    assert "missing.onnx" in str(error)
else:
    raise AssertionError(objects)
