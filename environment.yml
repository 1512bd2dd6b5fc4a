# FFmpeg's libraries and the four runtimes, in versions that solve together. `make build` installs it.
name: vinfer
channels: [conda-forge, nodefaults]
dependencies:
  - ffmpeg=8.0.1=gpl*
  - libopenvino=2025.4.1
  - onnxruntime-cpp=1.24.2=*cpu*
  - libtorch=2.10.0=cpu*
  - libtensorflow=2.19.1=cpu*
  - expat=2
  - libutf8proc=2
  - yaml=0.2
  - jansson=2
  - libheif=1=gpl*
  - libavif=1
  - libwebp-base=1
  - libtiff=4
  - libexif=0.6
  - cmocka=2
  - pkg-config
  - libcurl=8
  - ocl-icd-system
  - libvulkan-headers=1
  - libvulkan-loader=1
  - shaderc
  - mesa-lavapipe=26
  - vulkan-validation-layers=1
  - gstreamer=1
  - gst-plugins-base=1
  - gst-plugins-bad=1
  - vapoursynth
