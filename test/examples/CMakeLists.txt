# build/test/examples/libcuda.so.1. See test/jit for what a library of the compiler's objects needs.
add_library(simulated-cuda-base STATIC ${PROJECT_SOURCE_DIR}/test/runtime/Inputs/mock_cuda.c)
target_include_directories(simulated-cuda-base PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(simulated-cuda-base PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(simulated-cuda SHARED Inputs/simulated_cuda.cpp)
tile_configure_target(simulated-cuda simulated-cuda-base TileSimulator)
set_target_properties(simulated-cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 POSITION_INDEPENDENT_CODE OFF DEFINE_SYMBOL "")
target_link_options(simulated-cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Inputs/simulated_cuda.map
  LINKER:--no-undefined
  LINKER:--allow-multiple-definition) # its streams and graphs replace those of the mock
