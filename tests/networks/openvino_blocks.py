"""OpenVINO IR blocks, as its converter spells them."""

import numpy as np
from models import IR

from networks.writer import BaseWriter, as_array

ANY = [None] * 4  # the runtime works out the shapes


class Tensor(int):
    """A layer's number, as opposed to a constant."""


class Writer(BaseWriter):
    BLOCKS = {}

    def __init__(self, seed):
        super().__init__(seed)
        self.ir = IR()

    def __call__(self, kind, *inputs, opset=1, name=None, **data):
        sources = [
            value if isinstance(value, Tensor) else self.ir.constant(as_array(value, np.int64))
            for value in inputs
        ]
        return Tensor(self.ir.layer(kind, list(map(int, sources)), ANY, name, opset=opset, **data))

    def start(self):
        return Tensor(self.ir.parameter("x", [1, 3, None, None]))

    def compressed(self, array):
        return self("Convert", array.astype(np.float16), destination_type="f32")

    def window(self, stride=1, dilations=(1, 1), begin=(0, 0), end=(0, 0), auto_pad="explicit"):
        pads = {"pads_begin": begin, "pads_end": end, "auto_pad": auto_pad}
        return {"strides": [stride] * 2, "dilations": dilations, **pads}

    def conv(self, x, inputs=None, outputs=None, size=3, gain=1.0, offset=0.0, **window):
        inputs, outputs = inputs or self.channels, outputs or self.channels
        weights = self.compressed(self.weights(outputs, inputs, size, size, gain=gain))
        x = self("Convolution", x, weights, **self.window(**(window or {"auto_pad": "same_upper"})))
        return self("Add", x, self.compressed(self.bias(outputs, offset).reshape(1, -1, 1, 1)))

    def size(self, x):
        return self("Gather", self("ShapeOf", x, opset=3, output_type="i64"), [2, 3], 0, opset=8)

    def save(self, path, x):
        return self.ir.save(path, int(self("Multiply", x, 1.0, name="y")))


block = Writer.block


@block
def convolutions(n, x):
    x = n.conv(x, size=4, auto_pad="same_lower")
    x = n.conv(x, size=2, dilations=[2, 3], begin=[1, 0], end=[2, 4])
    x = n.conv(n.conv(x, auto_pad="valid", begin=[1, 1]), size=4, stride=2, auto_pad="same_upper")
    weights = n.weights(n.channels, 2, 1, 3, 3)
    x = n("GroupConvolution", x, weights, **n.window(begin=[1, 1], end=[1, 1]))
    return n.conv(x, 2 * n.channels)


@block
def transposed(n, x):
    weights = n.weights(n.channels, n.channels, 5, 4, gain=2)
    window = n.window(2, begin=[2, 1], end=[1, 1])
    x = n("ConvolutionBackpropData", x, weights, output_padding=[1, 0], **window)
    weights, size = n.weights(n.channels, 1, 1, 3, 5, gain=2), n("Multiply", n.size(x), 2)
    upper, lower, given = (
        n("GroupConvolutionBackpropData", x, weights, size, **n.window(2, **padding))
        for padding in (
            {"auto_pad": "same_upper"},
            {"auto_pad": "same_lower"},
            {"begin": [1, 2], "end": [0, 1]},
        )
    )
    x = n("Add", n("Subtract", upper, lower), given)
    weights = n.weights(n.channels, n.channels, 2, 3)
    return n("ConvolutionBackpropData", x, weights, **n.window(auto_pad="same_upper"))


@block
def padding(n, x):
    for mode in ("symmetric", "reflect", "edge"):
        x = n.conv(n("Pad", x, [0, 0, 2, 1], [0, 0, 1, 2], pad_mode=mode), auto_pad="valid")
    return n("Pad", x, [0, 0, -1, 1], [0, 0, 1, 0], 0.5, pad_mode="constant", opset=12)


@block
def activations(n, x):
    choices = [
        lambda x: n("PReLU", x, n.uniform(-1, 1, n.channels)),
        lambda x: n("PReLU", x, n.compressed(n.uniform(0, 1, 1))),
        lambda x: n("Clamp", x, min=-0.25, max=0.5),
        lambda x: n("Maximum", x, n("Multiply", x, 0.1)),
        lambda x: n("Select", n("Less", x, 0.0), n("Negative", x), x),
        lambda x: n("Power", x, 2.0),
        lambda x: n("Elu", x, alpha=0.5),
        lambda x: n("Selu", x, [1.5], [0.7]),
        lambda x: n("Swish", x, opset=4),
        lambda x: n("Swish", x, 2.0, opset=4),
        lambda x: n("HardSigmoid", x, 0.3, 0.4),
        lambda x: n("HSigmoid", x, opset=5),
        lambda x: n("HSwish", x, opset=4),
        lambda x: n("Mish", x, opset=4),
        lambda x: n("Gelu", x, opset=7, approximation_mode="ERF"),
        lambda x: n("Gelu", x, opset=7, approximation_mode="TANH"),
    ]
    total = x
    for choice in choices:
        total = n("Subtract", total, choice(n.conv(x, size=1, gain=2)))
    return n("Divide", total, 4.0)


@block
def normalisation(n, x):
    numbers = [n.uniform(0.5, 1.5, n.channels) for _ in range(4)]
    return n("BatchNormInference", x, *numbers, epsilon=0.01, opset=5)


@block
def slices(n, x):
    masks = {"begin_mask": [1, 0, 0], "end_mask": [1, 1, 0], "ellipsis_mask": [0] * 3}
    masks |= {"new_axis_mask": [0] * 3, "shrink_axis_mask": [0] * 3}
    x = n("StridedSlice", n.conv(x, outputs=8), [0, 2, 1], [0, 0, -1], [1, 1, 1], **masks)
    x = n("ShuffleChannels", x, axis=1, group=2, opset=3)
    return n.conv(n("Concat", x, n("Slice", x, [5], [0], [-2], [1], opset=8), axis=1), 9)


@block
def shuffles(n, x):
    x = n("DepthToSpace", n.conv(x, outputs=32), block_size=4, mode="blocks_first")
    x = n("SpaceToDepth", n.conv(x, 2, 3), block_size=2, mode="depth_first")
    x = n("SpaceToDepth", n.conv(x, 12, 2), block_size=2, mode="blocks_first")
    size = n.size(x)
    x = n("Reshape", x, n("Concat", [0, -1, 2, 2], size, axis=0), special_zero="true")
    shape = n("Concat", [1, 2], n("Multiply", size, 2), axis=0)
    return n.conv(
        n("Reshape", n("Transpose", x, [0, 1, 4, 2, 5, 3]), shape, special_zero="false"), 2
    )


@block
def dilation_by_batches(n, x):
    extra = n("FloorMod", n("Subtract", 0, n.size(x)), 2)
    after = n("Concat", [0, 0], n("Add", extra, 2), axis=0)
    x = n("SpaceToBatch", x, [1, 1, 2, 2], [0, 0, 2, 2], after, opset=2)
    x = n("Convolution", x, n.weights(n.channels, n.channels, 3, 3), **n.window())
    return n("BatchToSpace", x, [1, 1, 2, 2], [0] * 4, n("Concat", [0, 0], extra, axis=0), opset=2)


@block
def interpolation(n, x):
    total, scale = None, n.pick(2, 3)
    size, scales = n("Multiply", n.size(x), scale), [float(scale)] * 2
    for mode, coordinates, nearest in (
        ("nearest", "asymmetric", "floor"),
        ("nearest", "asymmetric", "simple"),
        ("nearest", "tf_half_pixel_for_nn", "round_prefer_floor"),
        ("linear", "half_pixel", "floor"),
        ("linear_onnx", "pytorch_half_pixel", "floor"),
        ("linear_onnx", "asymmetric", "floor"),
        ("cubic", "half_pixel", "floor"),
    ):
        opset, by = n.pick(4, 11), n.pick("sizes", "scales")
        inputs = [size, scales] if opset == 4 else [size if by == "sizes" else scales]
        data = {"coordinate_transformation_mode": coordinates, "nearest_mode": nearest}
        data |= {
            "mode": mode,
            "shape_calculation_mode": by,
            "cube_coeff": -0.6,
            "antialias": "false",
        }
        data |= {"pads_begin": [0] * 4, "pads_end": [0] * 4}
        wide = n("Interpolate", n.conv(x, gain=0.4), *inputs, [2, 3], opset=opset, **data)
        total = wide if total is None else n("Add", total, wide)
    return total


@block
def pooling(n, x):
    window = {"kernel": [3, 2], "strides": [2, 2], "pads_begin": [1, 1], "pads_end": [1, 0]}
    mean = n("AvgPool", x, **window, **{"exclude-pad": n.pick("true", "false")})
    return n("Multiply", n("MaxPool", x, **window), n("ReduceMean", mean, [1], keep_dims="true"))


@block
def whole_frames(n, x):
    statistics = {"eps": 0.1, "eps_mode": "INSIDE_SQRT", "normalize_variance": "true"}
    x = n("Multiply", x, n("Sigmoid", n("ReduceMean", x, [2, 3], keep_dims="true")))
    normal = [n("MVN", x, axes, opset=6, **statistics) for axes in ([2, 3], [1])]
    x = n("Multiply", n("Add", *normal), n("SoftMax", x, axis=1))
    grid = n("Transpose", n("Tanh", n.conv(x, outputs=2, gain=0.3)), [0, 2, 3, 1])
    edges = {"align_corners": "true", "mode": "bilinear", "padding_mode": "border"}
    return n("GridSample", x, grid, opset=9, **edges)
