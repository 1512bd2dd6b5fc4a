# Other versions format differently. For a machine where apt cannot install this one.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=14.0.6
