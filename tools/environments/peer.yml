# The FFmpeg that the benchmarks run beside vinfer. It conflicts with libtensorflow, so it is apart.
channels: [conda-forge, nodefaults]
dependencies:
  - ffmpeg=9.0.2
  - libopenvino=2026.4.0
