"""The GPU benchmark, which is packed into a folder here and run on another machine."""
