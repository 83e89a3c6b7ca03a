# What building and testing tilec needs on a Linux that is not Debian 12. scripts/setup installs it,
# and adds the package `mlir` at the version of `llvmdev`.
name: tilec
channels:
  - conda-forge
  - nodefaults
dependencies:
  - llvmdev=22.1.0
  - lld=22.1
  - clangxx=22.1
  - lit=22.1
  - sysroot_linux-64=2.34
  - cmake>=3.25
  - ninja
  - ccache
  - libboost-devel
  - gtest
  - zlib
  - zstd
  - python=3.12
