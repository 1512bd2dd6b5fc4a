"""Small networks in the spellings of each format, for the native engine's tests and as fuzz seeds.

A block is a function of a writer and a tensor. It takes and gives `writer.channels` channels, and
draws its parameters from the writer's seeded generator."""

from networks import onnx_blocks, openvino_blocks, tensorflow_blocks

WRITERS = {
    "onnx": onnx_blocks.Writer,
    "ir": openvino_blocks.Writer,
    "pb": tensorflow_blocks.Writer,
}


def save_network(path, form, blocks, seed=0, channels=(4,)):
    """An RGB network from `x` to `y`: the named blocks in turn, with convolutions between them."""
    writer = WRITERS[form](seed)
    x, width = writer.start(), 3
    for name in blocks:
        writer.channels = writer.pick(*channels)
        x = writer.conv(x, width, writer.channels, writer.pick(1, 3))
        x, width = writer.BLOCKS[name](writer, x), writer.channels
    x = writer.conv(x, width, 3, 1, gain=0.15, offset=0.5)
    return writer.save(path.with_suffix(".xml" if form == "ir" else f".{form}"), x)
