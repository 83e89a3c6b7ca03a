# build/test/runtime/libcuda.so.1
add_library(mock-cuda SHARED Inputs/mock_cuda.c)
target_include_directories(mock-cuda PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(mock-cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(launches Inputs/launches.c)
target_link_libraries(launches PRIVATE mock-cuda TileRuntime)
set_target_properties(launches PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# build/test/runtime/libamdhip64.so.7. See test/jit for what a library of the compiler's objects needs.
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h NO_CACHE)
if(HIP_INCLUDE_DIR)
  add_library(mock-hip SHARED Inputs/mock_hip.cpp)
  tile_configure_target(mock-hip TileSimulator)
  target_include_directories(mock-hip SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
  set_target_properties(mock-hip PROPERTIES
    OUTPUT_NAME amdhip64 SOVERSION 7 POSITION_INDEPENDENT_CODE OFF DEFINE_SYMBOL "")
  target_link_options(mock-hip PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Inputs/mock_hip.map LINKER:--no-undefined)
endif()
