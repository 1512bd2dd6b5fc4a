"""Small generated models in every format, and what they should compute.

    net = Net(channels=3, scale=2)
    path = net.save(tmp_path, "onnx")  # or "ir", "pb", "pt"
    expected = net.apply(picture)

`save_onnx`, `IR` and `GraphDef` build other graphs. In a shape, None is a dynamic dimension.
"""

import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

FORMATS = ("ir", "onnx", "pb", "pt")
RUNTIME_OF = {"ir": "openvino", "onnx": "onnx", "pb": "tensorflow", "pt": "torch"}
FORMAT_OF = {"native": "onnx"} | {runtime: name for name, runtime in RUNTIME_OF.items()}


def save_onnx(path, nodes, inputs, outputs, constants=None, metadata=None, opset=13):
    """`nodes` are (operator, inputs, outputs[, attributes]). `inputs` and `outputs` map a name to
    (dtype, shape), and `constants` to an array."""
    from onnx import helper, numpy_helper

    def declare(tensors):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(t)), shape)
            for name, (t, shape) in tensors.items()
        ]

    graph = helper.make_graph(
        [helper.make_node(*node[:3], **(node[3] if len(node) > 3 else {})) for node in nodes],
        "test",
        declare(inputs),
        declare(outputs),
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
    helper.set_model_props(model, metadata or {})
    Path(path).write_bytes(model.SerializeToString())
    return Path(path)


class IR:
    """An OpenVINO IR. Each call adds a layer, and gives its number for use as an input."""

    TYPES = {
        "float32": ("f32", "FP32"),
        "float16": ("f16", "FP16"),
        "uint8": ("u8", "U8"),
        "int32": ("i32", "I32"),
        "int64": ("i64", "I64"),
    }

    def __init__(self, version=11):
        self.net = ElementTree.Element("net", name="test", version=str(version))
        self.layers = ElementTree.SubElement(self.net, "layers")
        self.edges = ElementTree.SubElement(self.net, "edges")
        self.weights = b""
        self.ports = []  # of each layer's output: (id, shape)

    @staticmethod
    def _text(value):
        if isinstance(value, list | tuple):
            return ",".join("?" if item is None else str(item) for item in value)
        return str(value)

    @staticmethod
    def _port(parent, number, shape, **attributes):
        port = ElementTree.SubElement(parent, "port", id=str(number), **attributes)
        for size in shape:
            ElementTree.SubElement(port, "dim").text = str(-1 if size is None else size)

    def layer(self, kind, inputs, result, /, name=None, dtype="float32", opset=1, **data):
        """`result` is the shape of the output, or None for no output."""
        number = len(self.ports)
        name = name or f"{kind}_{number}"
        layer = ElementTree.SubElement(
            self.layers, "layer", id=str(number), name=name, type=kind, version=f"opset{opset}"
        )
        if data:
            ElementTree.SubElement(layer, "data", {k: self._text(v) for k, v in data.items()})
        ports = ElementTree.SubElement(layer, "input") if inputs else None
        for index, source in enumerate(inputs):
            port, shape = self.ports[source]
            self._port(ports, index, shape)
            ends = {"from-layer": source, "from-port": port, "to-layer": number, "to-port": index}
            ElementTree.SubElement(self.edges, "edge", {k: str(v) for k, v in ends.items()})
        if result is not None:
            output = ElementTree.SubElement(layer, "output")
            precision = self.TYPES[np.dtype(dtype).name][1]
            self._port(output, len(inputs), result, precision=precision, names=name)
        self.ports.append((len(inputs), result))
        return number

    def parameter(self, name, shape, dtype="float32"):
        element = self.TYPES[np.dtype(dtype).name][0]
        return self.layer("Parameter", [], shape, name, dtype, shape=shape, element_type=element)

    def constant(self, array):
        array = np.asarray(array)
        data = {"offset": len(self.weights), "size": array.nbytes, "shape": array.shape}
        data["element_type"] = self.TYPES[array.dtype.name][0]
        self.weights += array.tobytes()
        return self.layer("Const", [], array.shape, dtype=array.dtype, **data)

    def save(self, path, *outputs):
        for output in outputs:
            self.layer("Result", [output], None)
        path = Path(path)
        ElementTree.indent(self.net)
        path.write_bytes(b'<?xml version="1.0"?>\n' + ElementTree.tostring(self.net) + b"\n")
        path.with_suffix(".bin").write_bytes(self.weights)
        return path


def _varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def field(number, value):
    """One protobuf field."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(value)) + value


class GraphDef:
    """A frozen TensorFlow graph. Each call adds a node, and gives its name for use as an input.

    An attribute's kind follows its value: np.dtype for a type, a tuple for a shape, a list for
    integers, an array for a tensor, and bytes for an AttrValue that is already encoded."""

    TYPES = {"float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int64": 9, "float16": 19}

    def __init__(self):
        self.nodes = []

    @staticmethod
    def _shape(shape):
        return b"".join(field(2, field(1, -1 if size is None else size)) for size in shape)

    def _attribute(self, value):
        if isinstance(value, np.ndarray):
            dtype, shape = self.TYPES[value.dtype.name], self._shape(value.shape)
            return field(8, field(1, dtype) + field(2, shape) + field(4, value.tobytes()))
        if isinstance(value, np.dtype):
            return field(6, self.TYPES[value.name])
        if isinstance(value, tuple):
            return field(7, self._shape(value))
        if isinstance(value, list):
            return field(1, field(3, b"".join(map(_varint, value))))
        if isinstance(value, bytes):
            return value
        return field({str: 2, int: 3, float: 4, bool: 5}[type(value)], value)

    def node(self, op, inputs=(), name=None, **attributes):
        name = name or f"{op}_{len(self.nodes)}"
        node = field(1, name) + field(2, op) + b"".join(field(3, source) for source in inputs)
        for key, value in attributes.items():
            node += field(5, field(1, key) + field(2, self._attribute(value)))
        self.nodes.append(node)
        return name

    def placeholder(self, name, shape, dtype="float32"):
        """A shape of None leaves even the rank open."""
        declared = field(7, field(3, True)) if shape is None else tuple(shape)
        return self.node("Placeholder", name=name, dtype=np.dtype(dtype), shape=declared)

    def constant(self, array):
        array = np.asarray(array)
        return self.node("Const", dtype=array.dtype, value=array)

    def save(self, path):
        versions = field(4, field(1, 27))
        Path(path).write_bytes(b"".join(field(1, node) for node in self.nodes) + versions)
        return Path(path)


def convolve(x, weights, bias):
    """NCHW, stride 1, zero padding that keeps the size."""
    reach = weights.shape[-1] // 2
    padded = np.pad(x, [(0, 0), (0, 0), (reach, reach), (reach, reach)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[-2:], axis=(2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, weights, optimize=True) + bias[:, None, None]


class Net:
    """Convolution, ReLU, convolution, then depth-to-space if `scale` is above 1; from `x` to `y`.

    It roughly keeps the picture, so that little is clipped, but every weight matters."""

    def __init__(self, channels=1, scale=2, hidden=8, kernel=3, seed=0):
        self.channels, self.scale, self.kernel = channels, scale, kernel
        random = np.random.default_rng(seed)
        self.layers = []
        for inputs, outputs, copies in (
            (channels, hidden, 1),
            (hidden, channels * scale**2, scale**2),
        ):
            weights = random.normal(
                0, 0.15 / kernel / inputs**0.5, (outputs, inputs, kernel, kernel)
            )
            for output in range(channels * copies):
                weights[output, output // copies, kernel // 2, kernel // 2] += 0.85
            bias = random.uniform(0, 0.05, outputs)
            self.layers.append((weights.astype(np.float32), bias.astype(np.float32)))

    def reference(self, x):
        """NCHW to NCHW, in float64."""
        x = np.maximum(convolve(np.asarray(x, np.float64), *self.layers[0]), 0)
        x = convolve(x, *self.layers[1])
        (batch, _, height, width), s = x.shape, self.scale
        x = x.reshape(batch, self.channels, s, s, height, width).transpose(0, 1, 4, 2, 5, 3)
        return x.reshape(batch, self.channels, height * s, width * s)

    def apply(self, picture, peak=255):
        """What a filter should make of integer samples, [height, width] or [height, width, 3]."""
        result = self.reference(np.atleast_3d(picture).transpose(2, 0, 1)[None] / peak)[0]
        result = np.clip(np.rint(result * peak), 0, peak).astype(picture.dtype)
        return result[0] if picture.ndim == 2 else result.transpose(1, 2, 0)

    def save(self, folder, form="onnx", size=None, batch=None, dtype="float32", name="net"):
        """`size` is (width, height); it and `batch` are dynamic when None. "pb" is NHWC, and the
        others NCHW. "pt" declares nothing, and imports torch."""
        path = Path(folder) / f"{name}.{'xml' if form == 'ir' else form}"
        width, height = size or (None, None)
        shape = [batch, self.channels, height, width]
        layers = [(weights.astype(dtype), bias.astype(dtype)) for weights, bias in self.layers]
        return getattr(self, f"_save_{form}")(path, shape, layers, np.dtype(dtype))

    def _output_shape(self, shape):
        return shape[:2] + [size and size * self.scale for size in shape[2:]]

    def _save_onnx(self, path, shape, layers, dtype):
        conv = {"pads": [self.kernel // 2] * 4, "kernel_shape": [self.kernel] * 2}
        nodes = [
            ("Conv", ["x", "w0", "b0"], ["conv"], conv),
            ("Relu", ["conv"], ["relu"]),
            ("Conv", ["relu", "w1", "b1"], ["deep" if self.scale > 1 else "y"], conv),
        ]
        if self.scale > 1:
            nodes.append(
                ("DepthToSpace", ["deep"], ["y"], {"blocksize": self.scale, "mode": "CRD"})
            )
        constants = dict(zip(["w0", "b0", "w1", "b1"], sum(layers, ()), strict=True))
        outputs = {"y": (dtype, self._output_shape(shape))}
        return save_onnx(path, nodes, {"x": (dtype, shape)}, outputs, constants)

    def _save_ir(self, path, shape, layers, dtype):
        ir = IR()
        pads = [self.kernel // 2] * 2
        conv = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": pads, "pads_end": pads}
        x = ir.parameter("x", shape, dtype)
        for index, (weights, bias) in enumerate(layers):
            deep = [shape[0], len(bias), *shape[2:]]
            name = "y" if index == 1 and self.scale == 1 else None
            x = ir.layer("Convolution", [x, ir.constant(weights)], deep, None, dtype, **conv)
            x = ir.layer("Add", [x, ir.constant(bias.reshape(1, -1, 1, 1))], deep, name, dtype)
            if index == 0:
                x = ir.layer("ReLU", [x], deep, None, dtype)
        if self.scale > 1:
            data = {"block_size": self.scale, "mode": "depth_first"}
            x = ir.layer("DepthToSpace", [x], self._output_shape(shape), "y", dtype, **data)
        return ir.save(path, x)

    def _save_pb(self, path, shape, layers, dtype):
        graph = GraphDef()
        x = graph.placeholder("x", [shape[0], *shape[2:], shape[1]], dtype)
        # TensorFlow's depth-to-space takes the channel as the fastest index.
        order = np.arange(len(layers[1][1])).reshape(self.channels, -1).T.ravel()
        layers = [layers[0], (layers[1][0][order], layers[1][1][order])]
        for index, (weights, bias) in enumerate(layers):
            kernel = graph.constant(weights.transpose(2, 3, 1, 0))
            x = graph.node("Conv2D", [x, kernel], T=dtype, strides=[1] * 4, padding="SAME")
            x = graph.node("BiasAdd", [x, graph.constant(bias)], T=dtype)
            if index == 0:
                x = graph.node("Relu", [x], T=dtype)
        if self.scale > 1:
            x = graph.node("DepthToSpace", [x], T=dtype, block_size=self.scale)
        graph.node("Identity", [x], "y", T=dtype)
        return graph.save(path)

    def torch_module(self):
        import torch

        convolutions = []
        for weights, bias in self.layers:
            conv = torch.nn.Conv2d(weights.shape[1], len(bias), self.kernel, 1, self.kernel // 2)
            conv.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(bias)})
            convolutions.append(conv)
        first, second = convolutions
        shuffle = torch.nn.PixelShuffle(self.scale)
        return torch.nn.Sequential(first, torch.nn.ReLU(), second, shuffle).eval()

    def _save_pt(self, path, *_):
        import torch

        torch.jit.trace(self.torch_module(), torch.zeros(1, self.channels, 8, 8)).save(str(path))
        return path


def noise(frames, width, height, channels=1, seed=0):
    """Distinct 8-bit pictures, shaped as `Net.apply` takes them; their bytes are gray or rgb24."""
    shape = (frames, height, width) + ((channels,) if channels > 1 else ())
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)
