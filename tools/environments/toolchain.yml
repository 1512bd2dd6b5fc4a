# For a machine that lacks a compiler or CMake, and where apt cannot install them.
channels: [conda-forge, nodefaults]
dependencies:
  - gcc=14
  - gxx=14
  - binutils
  - cmake>=3.21
  - ninja
