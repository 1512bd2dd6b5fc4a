"""Blocks of frozen TensorFlow graphs, as TensorFlow 1 and Keras spell them."""

import numpy as np
from models import GraphDef, field

from networks.writer import BaseWriter, as_array

F32, I32 = np.dtype("float32"), np.dtype("int32")


class Writer(BaseWriter):
    BLOCKS = {}

    def __init__(self, seed):
        super().__init__(seed)
        self.graph = GraphDef()

    def __call__(self, op, *inputs, T=F32, **attributes):
        sources = [
            value if isinstance(value, str) else self.graph.constant(as_array(value, np.int32))
            for value in inputs
        ]
        return self.graph.node(op, sources, **({"T": T} if T else {}), **attributes)

    def start(self):
        return self.graph.placeholder("x", [1, None, None, 3])

    def kernel(self, height, width, inputs, outputs, gain=1.0):
        weights = self.weights(
            height, width, inputs, outputs, fan_in=height * width * inputs, gain=gain
        )
        return self("Identity", weights)

    def conv(self, x, inputs=None, outputs=None, size=3, gain=1.0, offset=0.0, **attributes):
        inputs, outputs = inputs or self.channels, outputs or self.channels
        attributes = {"strides": [1] * 4, "padding": "SAME"} | attributes
        x = self("Conv2D", x, self.kernel(size, size, inputs, outputs, gain), **attributes)
        return self("BiasAdd", x, self.bias(outputs, offset))

    def part(self, x, begin, end, strides=None, T=F32, **masks):
        return self(
            "StridedSlice", x, begin, end, strides or [1] * len(begin), T=T, Index=I32, **masks
        )

    def size(self, x):
        return self.part(self("Shape", x), [1], [3], T=I32)

    def join(self, *parts, axis=-1, T=F32):
        return self("ConcatV2", *parts, axis, N=len(parts), T=T)

    def save(self, path, x):
        self("Identity", x, name="y")
        return self.graph.save(path)


block = Writer.block


@block
def convolutions(n, x):
    x = n.conv(n.conv(x, size=4), size=2, dilations=[1, 2, 3, 1])
    x = n.conv(x, padding="EXPLICIT", explicit_paddings=[0, 0, 2, 0, 1, 3, 0, 0])
    x = n.conv(n.conv(x, padding="VALID"), size=n.pick(1, 3, 4), strides=[1, 2, 2, 1])
    weights = n.kernel(3, 2, n.channels, 2, gain=2)
    x = n("DepthwiseConv2dNative", x, weights, strides=[1] * 4, padding="SAME")
    return n.conv(x, 2 * n.channels)


@block
def transposed(n, x):
    for padding, kernel, extra in (("SAME", (5, 4), [0, -1]), ("VALID", (3, 2), [2, 0])):
        size = n("AddV2", n("Mul", n.size(x), 2, T=I32), extra, T=I32)
        shape, weights = (
            n.join([1], size, [n.channels], T=I32),
            n.kernel(*kernel, n.channels, n.channels, 2),
        )
        x = n("Conv2DBackpropInput", shape, weights, x, strides=[1, 2, 2, 1], padding=padding)
    return x


@block
def padding(n, x):
    amounts = [[0, 0], [2, 1], [0, 2], [0, 0]]
    for mode in ("SYMMETRIC", "REFLECT"):
        x = n.conv(n("MirrorPad", x, amounts, mode=mode), padding="VALID")
    return n("PadV2", n("Pad", x, amounts), amounts, -0.5)


@block
def activations(n, x):
    slopes = n.uniform(-1, 1, 1, 1, n.channels)
    choices = [
        lambda x: n("AddV2", n("Relu", x), n("Mul", n("Neg", slopes), n("Relu", n("Neg", x)))),
        lambda x: n("Maximum", n("Mul", 0.2, x), x),
        lambda x: n("SelectV2", n("Greater", x, 0.0), x, n("Mul", x, 0.3)),
        lambda x: n("Maximum", n("Minimum", x, 0.5), -0.25),
        lambda x: n("Mul", n("Mul", 0.5, x), n("Erfc", n("Mul", n("Neg", x), 0.5**0.5))),
        lambda x: n("Mul", x, n("Sigmoid", x)),
        lambda x: n("Relu6", n("Mul", x, 5.0)),
        *(lambda x, op=op: n(op, x) for op in ("LeakyRelu", "Elu", "Selu", "Square", "Softsign")),
    ]
    results = [choice(n.conv(x, size=1, gain=2)) for choice in choices]
    return n("RealDiv", n("AddN", *results, N=len(results)), 6.0)


@block
def dense_layer(n, x):
    """Keras's Dense with a SiLU, whose own gradient leaves an IdentityN."""
    rows = n("MatMul", n("Reshape", x, [-1, n.channels]), n.weights(5, n.channels).T)
    x = n("Reshape", rows, n.join([1], n.size(x), [5], T=I32))
    types = field(1, field(6, 1) * 2)
    return n.conv(n("IdentityN", n("Mul", x, n("Sigmoid", x)), x, T=types), 5)


@block
def normalisation(n, x):
    gamma, beta, mean, variance = (n.uniform(0.5, 1.5, n.channels) for _ in range(4))
    x = n(
        "FusedBatchNormV3", x, gamma, beta, mean, variance, U=F32, is_training=False, epsilon=0.01
    )
    scale = n("Mul", n("Rsqrt", n("AddV2", variance, 0.001)), gamma)
    return n("AddV2", n("Mul", n.conv(x), scale), n("Sub", beta, n("Mul", mean, scale)))


@block
def slices(n, x):
    x = n.part(n.conv(x, outputs=6), [0, 1, 1], [0, -1, 0], begin_mask=1, end_mask=5)
    halves, uneven = (
        n("Split", 3, x, num_split=2),
        n("SplitV", x, [1, -1], 3, num_split=2, Tlen=I32),
    )
    planes = n("Unpack", x, num=6, axis=3)
    last = n.part(x, [0, -1, 0], [0, 0, 0], ellipsis_mask=1, shrink_axis_mask=2, new_axis_mask=4)
    parts = [
        n("Mul", halves, f"{halves}:1"),
        n("ReverseV2", f"{uneven}:1", [-1]),
        n("Pack", f"{planes}:4", f"{planes}:2", N=2, axis=-1),
        n("Slice", x, [0, 0, 0, 1], [-1, -1, -1, 2], Index=I32),
        n("GatherV2", x, [5, 0], 3, T=None, Tparams=F32, Tindices=I32, Taxis=I32),
        n("OnesLike", last),
        last,
    ]
    return n.conv(n.join(*parts), 16)


@block
def shuffles(n, x):
    x = n("DepthToSpace", n.conv(x, outputs=32), block_size=4)
    x = n.conv(n("SpaceToDepth", n.conv(x, 2, 3), block_size=2), 12, 8)
    size = n.size(x)
    x = n("Transpose", n("Reshape", x, n.join([-1], size, [2, 2, 2], T=I32)), [0, 1, 3, 2, 4, 5])
    return n.conv(n("Reshape", x, n.join([1], n("Mul", size, 2, T=I32), [2], T=I32)), 2)


@block
def repeated_pixels(n, x):
    """Keras's UpSampling2D: rows first, then columns."""
    for axis, factors in ((2, [2, 1]), (3, [1, 2])):
        shape = n.join([1], n("Mul", n.size(x), factors, T=I32), [n.channels], T=I32)
        times = [2 if index == axis else 1 for index in range(5)]
        x = n("Reshape", n("Tile", n("ExpandDims", x, axis), times), shape)
    return x


@block
def dilation_by_batches(n, x):
    block_shape, zeros = [3, 2], [0, 0]
    extra = n("FloorMod", n("Neg", n.size(x), T=I32), block_shape, T=I32)
    after = n("AddV2", extra, block_shape, T=I32)
    x = n("SpaceToBatchND", x, block_shape, n("Pack", block_shape, after, N=2, axis=1, T=I32))
    x = n("Conv2D", x, n.kernel(3, 3, n.channels, n.channels), strides=[1] * 4, padding="VALID")
    return n("BatchToSpaceND", x, block_shape, n("Pack", zeros, extra, N=2, axis=1, T=I32))


@block
def interpolation(n, x):
    size = n("Mul", n.size(x), n.pick(2, 3), T=I32)
    results = [
        n(op, n.conv(x, gain=0.4), size, half_pixel_centers=centred)
        for op in ("ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic")
        for centred in (False, True)
    ]
    return n("AddN", *results, N=len(results))


@block
def pooling(n, x):
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    mean = n("Mean", n("AvgPool", x, **window), [3], keep_dims=True)
    return n("Mul", n("MaxPool", x, **window), mean)
