# `make build GPU=cuda` takes these in place of the packages of the same names in environment.yml.
# conda-forge has no CUDA build of the ONNX Runtime that is named there.
channels: [conda-forge, nodefaults]
dependencies:
  - onnxruntime-cpp=1.26.0=*cuda*
  - libtorch=2.10.0=cuda*
  - cuda-version=12
