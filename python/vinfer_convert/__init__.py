"""vinfer-convert: turns a PyTorch checkpoint into an ONNX file that vinfer runs with no options."""


class ConversionError(Exception):
    """Says what is at fault, and what to do about it."""
