# Python for the tests, the linters and the benchmarks.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu*
  - onnx=1.21.0
  - onnxruntime=1.24.2=*cpu*
  - numpy=2.5
  - pillow=12
  - distributed=2026.8.0
  - pytest=9.1
  - pytest-xdist=3.8
  - mypy=1.20.0
  - ruff=0.16.9
  - torchvision=0.25
  - safetensors=0.8
  - einops=0.8
  - pip
  - setuptools
  - pip:
      - spandrel==0.4.2
