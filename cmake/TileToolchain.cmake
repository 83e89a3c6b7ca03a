# Chooses the LLVM to build with, and its clang: no other compiler builds tilec. This runs before
# project(), so that neither cmake nor pip needs an option.

set(cache $ENV{XDG_CACHE_HOME})
if(NOT cache)
  set(cache $ENV{HOME}/.cache)
endif()

foreach(prefix ${CMAKE_PREFIX_PATH} $ENV{CONDA_PREFIX} /usr/lib/llvm-22 ${cache}/tilec/conda)
  if(EXISTS ${prefix}/lib/cmake/mlir AND EXISTS ${prefix}/lib/clang/22)
    set(TILE_LLVM ${prefix} CACHE PATH "Where LLVM, MLIR, lld and clang 22 are installed")
  endif()
endforeach()
if(NOT TILE_LLVM)
  message(FATAL_ERROR "Building tilec needs LLVM, MLIR, lld and clang 22. Run scripts/setup from a "
    "checkout to install them, or give their prefix as TILE_LLVM.")
endif()

list(PREPEND CMAKE_PREFIX_PATH ${TILE_LLVM})
find_program(CMAKE_C_COMPILER NAMES clang-22 clang HINTS ${TILE_LLVM}/bin REQUIRED)
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ HINTS ${TILE_LLVM}/bin REQUIRED)
