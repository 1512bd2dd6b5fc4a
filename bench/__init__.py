"""Whole-process benchmarks beside FFmpeg. Run them with `make bench`."""
