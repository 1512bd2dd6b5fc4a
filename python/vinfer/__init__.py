"""Neural-network filters for pictures and video, on numpy arrays.

>>> double = vinfer.Filter("sr", model="fast")
>>> large = double(picture)
>>> for frame in double.map(frames): ...
>>> objects = vinfer.Detector("yolo.onnx", confidence=0.4)(picture)
"""

from vinfer._filters import Classifier, Detector, Filter
from vinfer._library import Error
from vinfer._library import version as __version__
from vinfer._objects import Attribute, Object

__all__ = ["Attribute", "Classifier", "Detector", "Error", "Filter", "Object", "__version__"]
