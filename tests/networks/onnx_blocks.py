"""ONNX blocks, as PyTorch's exporters and tf2onnx spell them."""

import numpy as np
from models import save_onnx

from networks.writer import BaseWriter, as_array

END = 2**63 - 1


class Writer(BaseWriter):
    BLOCKS = {}

    def __init__(self, seed, opset=20):
        super().__init__(seed)
        self.nodes, self.constants, self.opset = [], {}, opset

    def __call__(self, op, *inputs, outputs=None, **attributes):
        """Inputs that are not names become constants."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants[f"c{len(self.constants)}"] = as_array(value, np.int64)
                value = f"c{len(self.constants) - 1}"
            names.append(value)
        results = [f"t{len(self.nodes)}_{index}" for index in range(outputs or 1)]
        self.nodes.append((op, names, results, attributes))
        return results if outputs else results[0]

    def start(self):
        return "x"

    def conv(self, x, inputs=None, outputs=None, size=3, gain=1.0, offset=0.0, **attributes):
        inputs, outputs = inputs or self.channels, outputs or self.channels
        shape = (size, size) if isinstance(size, int) else size
        weights = self.weights(outputs, inputs // attributes.get("group", 1), *shape, gain=gain)
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [side // 2 for side in shape] * 2)
        return self("Conv", x, weights, self.bias(outputs, offset), **attributes)

    def per_channel(self, low=-1.0, high=1.0):
        return self.uniform(low, high, self.channels, 1, 1)

    def size(self, x, axis, op=None, operand=None):
        """One dimension, as a list."""
        size = self("Gather", self("Shape", x), axis, axis=0)
        return self("Unsqueeze", self(op, size, operand) if op else size, [0])

    def reshape(self, x, *sizes):
        parts = [size if isinstance(size, str) else [size] for size in sizes]
        return self("Reshape", x, self("Concat", *parts, axis=0))

    def grow(self, x):
        """ONNX Runtime does not notice a mirror or a window that is larger than the picture."""
        return self.conv(x, pads=[2, 3, 3, 2])

    def pad_to_multiple(self, x, block):
        extra = [self.size(x, axis, "Mul", -1) for axis in (2, 3)]
        extra = self("Mod", self("Concat", *extra, axis=0), block)
        return self("Pad", x, self("Concat", [0] * 6, extra, axis=0), mode="edge")

    def save(self, path, x):
        nodes = [*self.nodes, ("Identity", [x], ["y"])]
        picture = (np.float32, [1, 3, None, None])
        return save_onnx(
            path, nodes, {"x": picture}, {"y": picture}, self.constants, None, self.opset
        )


block = Writer.block


@block
def any_convolution(n, x):
    size, dilations = n.integers(1, 6, 2), n.integers(1, 3, 2)
    return n.conv(x, size=size, dilations=dilations, pads=n.integers(0, 5, 4))


@block
def automatic_padding(n, x):
    x = n.conv(x, size=n.integers(2, 5, 2), auto_pad=n.pick("SAME_UPPER", "SAME_LOWER"))
    return n.conv(x, size=n.integers(1, 3, 2), auto_pad="VALID")


@block
def groups(n, x):
    count = n.pick(2, 3, 5)
    x = n.conv(n.conv(x, outputs=2 * count), 2 * count, 3 * count, n.pick(1, 3), group=count)
    return n.conv(n.conv(x, 3 * count, 3 * count, n.pick(3, 5), group=3 * count), 3 * count, size=1)


@block
def strided(n, x):
    stride, size = n.pick(2, 2, 3, 4), n.integers(1, 5, 2)
    padding = n.pick(
        {"pads": n.integers(0, 3, 4), "dilations": n.integers(1, 2, 2)},
        {"auto_pad": n.pick("SAME_UPPER", "SAME_LOWER")},
    )
    size = [max(side, stride) for side in size] if "auto_pad" in padding else size
    return n.conv(x, size=size, strides=[stride] * 2, group=n.pick(1, n.channels), **padding)


@block
def transposed(n, x):
    stride, group = n.pick(1, 2, 2, 3), n.pick(1, n.channels)
    size = n.integers(stride, stride + 4, 2)
    padding = n.pick(
        {"pads": n.integers(0, 2, 4), "output_padding": n.integers(0, stride - 1, 2)},
        {"pads": n.integers(0, 1, 4), "dilations": n.integers(1, 2, 2)},
        {"auto_pad": n.pick("SAME_UPPER", "SAME_LOWER")},
    )
    weights = n.weights(n.channels, n.channels // group, *size, gain=stride)
    return n(
        "ConvTranspose",
        x,
        weights,
        n.bias(n.channels),
        strides=[stride] * 2,
        group=group,
        **padding,
    )


@block
def padding_modes(n, x):
    for mode in n.random.permutation(["reflect", "edge", "constant"]):
        top, left, bottom, right = n.integers(0, 2, 4)
        x = n.grow(x) if mode == "reflect" else x
        x = n("Pad", x, [0, 0, top, left, 0, 0, bottom, right], mode=mode)
        x = n.pick(x, n.conv(x, pads=[0] * 4), n.conv(x))
    return x


@block
def padding_that_crops_or_fills(n, x):
    x = n("Pad", n.grow(x), [2, -1, -1, 2], "", [-2, -1], mode=n.pick("edge", "reflect"))
    x = n("Pad", x, [0, 1, 1, 0, 0, 2, 0, 1], 0.25)
    return n.conv(x, n.channels + 3)


@block
def residual(n, x):
    branch = n.conv(n("Relu", n.conv(x)))
    return n("Add", n("Mul", branch, 0.2), x)


@block
def cropped_skip(n, x):
    skip = n("Slice", x, [1, 1], [-1, -1], [2, 3])
    return n("Sub", n("Tanh", skip), n.conv(x, pads=[0] * 4))


@block
def dense(n, x):
    growth, parts = n.pick(1, 3, 8), [x]
    for index in range(3):
        joined = n.conv(n("Concat", *parts, axis=1), n.channels + index * growth, growth)
        parts.append(n("LeakyRelu", joined, alpha=0.2))
    return n.conv(n("Concat", *parts, axis=1), n.channels + 3 * growth, size=1)


@block
def distillation(n, x):
    kept, rest = n("Split", n("Relu", n.conv(x, outputs=7)), [2, 5], axis=1, outputs=2)
    reversed_ = n("Slice", rest, [-1], [-END], [1], [-2])
    picked = n("Gather", rest, [4, 0, 0, -2], axis=1)
    return n.conv(n("Concat", n.conv(rest, 5, 3), kept, reversed_, picked, axis=-3), 12)


@block
def gates(n, x):
    left, right = n("Split", n.conv(x, outputs=2 * n.channels), axis=1, num_outputs=2, outputs=2)
    x = n("Mul", n("Mul", left, right), n("Sub", n("Sigmoid", n.conv(x, outputs=1)), 0.25))
    return n("Div", x, n("Add", n("Abs", n.conv(x)), 1.0))


@block
def spatial_attention(n, x):
    summary = [n(op, x, [1]) for op in ("ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum")]
    return n("Mul", x, n("Sigmoid", n.conv(n("Concat", *summary, axis=1), 4, 1, 7)))


@block
def normalisation(n, x):
    gamma, beta, mean = (n.uniform(-1, 1, n.channels) for _ in range(3))
    x = n("Relu", x) if n.pick(0, 1) else x
    x = n("BatchNormalization", x, gamma, beta, mean, n.uniform(0.5, 2, n.channels), epsilon=0.01)
    x = n("Div", n("Sub", n.per_channel(), n.conv(x)), n.per_channel(1, 2))
    return n.conv(n("Sub", n("Tanh", x), n.per_channel()), size=n.pick(1, 3))


@block
def prelu_spellings(n, x):
    x = n.conv(n("PRelu", x, n.per_channel(-1, 2)))
    below = n("Mul", n("Mul", n.per_channel(), n("Sub", x, n("Abs", x))), 0.5)
    x = n.conv(n("Add", n("Relu", x), below))
    x = n.conv(n("Sub", n("Relu", x), n("Mul", n.per_channel(), n("Relu", n("Neg", x)))))
    x = n.conv(n(n.pick("Max", "Min"), n("Mul", n.per_channel(-1, 2), x), x))
    x = n.conv(n("Add", n("Max", x, 0.0), n("Mul", n("Min", 0.0, x), n.per_channel())))
    x = n.conv(n("Where", n("Greater", x, 0.0), x, n("Mul", x, n.per_channel())))
    return n("Where", n("LessOrEqual", x, 0.0), 0.0, x)


@block
def smooth_activations(n, x):
    choices = [
        lambda x: n("Mul", x, n("Sigmoid", x)),
        lambda x: n("Mul", n("Sigmoid", n("Mul", x, 1.702)), x),
        lambda x: n("Mul", n("Mul", x, n("Add", n("Erf", n("Div", x, 2**0.5)), 1.0)), 0.5),
        lambda x: n("Mul", n("Mul", x, 0.5), n("Sub", 1.0, n("Erf", n("Mul", x, -0.7)))),
        lambda x: n("Mul", x, n("Tanh", n("Softplus", x))),
        lambda x: n("Gelu", x),
        lambda x: n("Gelu", x, approximate="tanh"),
        lambda x: n("Elu", x, alpha=0.7),
        lambda x: n("Celu", x, alpha=0.5),
        *(lambda x, op=op: n(op, x) for op in ("Selu", "Mish", "Softsign")),
    ]
    return n("Mul", n("Sum", *(choice(n.conv(x, size=1, gain=3)) for choice in choices)), 0.2)


@block
def hard_activations(n, x):
    x = n("HardSwish", n("Mul", x, 4.0))
    x = n("Sub", n("HardSigmoid", n.conv(x), alpha=0.9, beta=0.4), 0.5)
    x = n("Clip", n("Add", n("Mul", n("Relu", n.conv(x, gain=3)), 2.0), -0.25), -0.1, 0.6)
    x = n("Max", n("Clip", n.conv(x, gain=3), "", 0.4), n.per_channel(-0.5, 0))
    return n("Sub", n("Pow", x, float(n.pick(2, 3))), n("Reciprocal", n("Add", x, 3.0)))


@block
def pixel_shuffle(n, x):
    for scale in n.pick([2], [3], [2, 2]):
        x = n("Tanh", n.conv(x, outputs=n.channels * scale**2))
        x = n("DepthToSpace", x, blocksize=scale, mode=n.pick("CRD", "DCR"))
        x = n("PRelu", x, n.per_channel())
    return x


@block
def two_shuffles_in_a_row(n, x):
    x = n("DepthToSpace", n.conv(x, outputs=36), blocksize=2)
    return n.conv(n("DepthToSpace", x, blocksize=3, mode="CRD"), 1)


@block
def shuffle_by_reshape(n, x):
    scale = n.pick(2, 3)
    deep = n.conv(x, outputs=n.channels * scale**2)
    deep = n.reshape(deep, -1, n.channels, scale, scale, n.size(x, 2), n.size(x, 3))
    deep = n("Transpose", n("Mul", deep, 0.9), perm=[0, 1, 4, 2, 5, 3])
    wide = n.reshape(deep, 0, n.channels, n.size(x, 2, "Mul", scale), -1)
    return n("Add", wide, n("Resize", x, "", [1.0, 1, scale, scale]))


@block
def unshuffle(n, x):
    scale = n.pick(2, 3)
    x = n.pad_to_multiple(x, scale)
    rows, columns = n.size(x, 2, "Div", scale), n.size(x, 3, "Div", scale)
    spelled = n(
        "Transpose", n.reshape(x, 1, -1, rows, scale, columns, scale), perm=[0, 1, 3, 5, 2, 4]
    )
    both = n(
        "Concat",
        n.reshape(spelled, 1, -1, rows, columns),
        n("SpaceToDepth", x, blocksize=scale),
        axis=1,
    )
    return n.conv(both, 2 * n.channels * scale**2, size=1)


@block
def strided_slices(n, x):
    x = n.pad_to_multiple(x, 2)
    rows = [n("Slice", x, [start], [END], [2], [2]) for start in (0, 1)]
    parts = [n("Slice", row, [start], [END], [3], [2]) for start in (0, 1) for row in rows]
    return n.conv(n("Concat", *parts, axis=1), 4 * n.channels)


@block
def channel_shuffle(n, x):
    size = n("Shape", x, start=2)
    x = n(
        "Transpose", n.reshape(n("Relu", n.conv(x, outputs=6)), 1, 2, 3, size), perm=[0, 2, 1, 3, 4]
    )
    return n.conv(n("Slice", n.reshape(x, 1, 6, size), [1], [5], [1]), 4)


@block
def channels_last(n, x):
    x = n("Transpose", x, perm=[0, 2, 3, 1])
    x = n("Add", n("MatMul", x, n.weights(5, n.channels).T), n.bias(5))
    x = n("Pad", n("PRelu", x, n.uniform(0, 1, 5)), [0, 1, 0, 0, 0, 0, 2, 0], mode="edge")
    planes = [n("Unsqueeze", n("Gather", x, index, axis=3), [3]) for index in (4, 1)]
    x = n.conv(n("Transpose", n("Concat", x, *planes, axis=3), perm=[0, 3, 1, 2]), 7, 1)
    last = n("Relu", n.reshape(x, 1, n.size(x, 2), n.size(x, 3), 1))
    return n.conv(n("Unsqueeze", n("Squeeze", last, [3]), [1]), 1)


@block
def repeated_pixels(n, x):
    tiled = n("Expand", n("Unsqueeze", x, [3, 5]), [1, 1, 1, 2, 1, 2])
    return n.reshape(tiled, 1, n.channels, n.size(x, 2, "Mul", 2), -1)


@block
def constant_plane(n, x):
    shape = n("Concat", [1, 2], n("Shape", x, start=2), axis=0)
    level = n("Add", n("ConstantOfShape", shape), n.uniform(0, 1, 2, 1, 1))
    return n.conv(n("Concat", x, n("Mul", level, 0.5), axis=1), n.channels + 2)


def resize(n, x, scale, **attributes):
    modes = ["half_pixel", "asymmetric"] + ["pytorch_half_pixel"] * (scale > 1)
    attributes["coordinate_transformation_mode"] = n.pick(*modes)
    if scale > 1 and n.pick(0, 1):
        return n("Resize", x, "", "", n("Mul", n("Shape", x), [1, 1, scale, scale]), **attributes)
    return n("Resize", x, "", [1.0, 1, scale, scale], **attributes)


@block
def nearest(n, x):
    mode = n.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    return resize(n, x, n.pick(2, 3, 4, 0.5), mode="nearest", nearest_mode=mode)


@block
def bilinear(n, x):
    return resize(n, x, n.pick(2, 3, 4, 0.5, 0.25), mode="linear")


@block
def bicubic(n, x):
    options = {"cubic_coeff_a": n.pick(-0.75, -0.5), "exclude_outside": n.pick(0, 1)}
    return resize(n, x, n.pick(2, 3, 0.5), mode="cubic", **options)


@block
def pooling(n, x):
    x, side = n.grow(x), n.pick(2, 3)
    window = {"kernel_shape": [side, 3], "pads": n.integers(0, 1, 4), "strides": [n.pick(1, 2)] * 2}
    mean = n("AveragePool", x, count_include_pad=n.pick(0, 1), **window)
    return n("Sub", n("MaxPool", x, **window), mean)


@block
def channel_attention(n, x):
    pooled = n.pick(
        lambda: n("GlobalAveragePool", x),
        lambda: n("GlobalMaxPool", x),
        lambda: n(n.pick("ReduceMean", "ReduceMin"), x, [2, 3]),
    )()
    if n.pick(True, False):
        gate = n.conv(n("Relu", n.conv(pooled, outputs=2, size=1)), 2, size=1)
    else:
        matrix = n.weights(n.channels, n.channels)
        gate = n("Gemm", n("Flatten", pooled), matrix, n.bias(n.channels), transB=1)
        gate = n("Reshape", n("Add", gate, n.bias(n.channels)), [1, -1, 1, 1])
    operands = [x, n("Sigmoid", gate)]
    return n("Mul", *operands[:: n.pick(1, -1)])


@block
def strip_pooling(n, x):
    rows, columns = n("ReduceMean", x, [3]), n("ReduceMax", x, [2])
    return n("Add", n("Sub", x, n.conv(rows, size=(3, 1))), n("Tanh", columns))


@block
def response_normalisation(n, x):
    norm = n("ReduceL2", x, [2, 3])
    return n("Mul", x, n("Div", norm, n("Add", n("ReduceMean", norm, [1]), 0.1)))


@block
def group_normalisation(n, x):
    groups, size = n.pick(1, 2, 3), n.pick(1, 2, 4)
    x = n.conv(x, outputs=groups * size)
    scale, bias = n.uniform(0.2, 0.5, groups), n.bias(groups)
    grouped = x if size == 1 else n("Reshape", x, [0, groups, -1])
    normal = n("InstanceNormalization", grouped, scale, bias, epsilon=0.01)
    return n.conv(n("Reshape", normal, n("Shape", x)), groups * size, size=1)


@block
def layer_normalisation(n, x):
    centred = n("Sub", x, n("ReduceMean", x, [1]))
    variance = n("ReduceMean", n("Pow", centred, 2.0), [1])
    x = n("Add", x, n("Div", centred, n("Sqrt", n("Add", variance, 0.1))))
    last = n("Transpose", x, perm=[0, 2, 3, 1])
    scale = n.uniform(0.2, 0.5, n.channels)
    last = n("LayerNormalization", last, scale, n.bias(n.channels), epsilon=0.1)
    return n("Add", x, n("Transpose", last, perm=[0, 3, 1, 2]))


@block
def softmax(n, x):
    return n("Mul", n("Exp", n("Tanh", x)), n("Softmax", n.conv(x), axis=1))


@block
def resizing_by_any_factor(n, x):
    mode = n.pick("linear", "linear", "cubic")
    way = n.pick("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    method = {"mode": mode, "coordinate_transformation_mode": way}
    if mode == "cubic":
        method["exclude_outside"] = n.pick(0, 1)
    scales = [1.0, 1, n.pick(0.4, 0.75, 1.3), n.pick(0.6, 1.5, 3)]
    small = n.conv(n("Resize", n.grow(x), "", scales, **method))
    return n("Add", x, n("Resize", small, "", "", n("Shape", x), **method))


@block
def pooling_that_rounds_up(n, x):
    size = n.pick(2, 3)
    window = {"kernel_shape": [size] * 2, "strides": [n.pick(2, size)] * 2, "ceil_mode": 1}
    return n(n.pick("MaxPool", "AveragePool"), n.grow(x), **window)


@block
def warping(n, x):
    def ramp(axis, shape):
        size = n("Cast", n("Gather", n("Shape", x), axis, axis=0), to=1)
        steps = n("Div", n("Range", 0.0, size, 1.0), size)
        return n("Reshape", n("Sub", n("Mul", steps, 2.0), 1.0), shape)

    across, down = n("Split", n.conv(x, outputs=2, gain=0.1), outputs=2, axis=1, num_outputs=2)
    places = [n("Add", across, ramp(3, [1, 1, 1, -1])), n("Add", ramp(2, [1, 1, -1, 1]), down)]
    grid = n("Transpose", n("Concat", *places, axis=1), perm=[0, 2, 3, 1])
    edges = {"align_corners": n.pick(0, 1), "padding_mode": n.pick("zeros", "border")}
    return n("GridSample", x, grid, **edges)


@block
def wide_dilation(n, x):
    dilation = n.pick(2, 3, 4)
    x = n.conv(x, outputs=32, size=1)
    x = n.conv(x, 32, 34, dilations=[dilation] * 2, pads=n.integers(dilation - 1, dilation + 1, 4))
    return n.conv(n("PRelu", x, n.uniform(0, 0.5, 34, 1, 1)), 34, size=1)
