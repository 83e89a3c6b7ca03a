# What building and testing tilec needs on a Linux that is not Debian 12. scripts/setup installs it.
name: tilec
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mlir=22.1
  - llvmdev=22.1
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
