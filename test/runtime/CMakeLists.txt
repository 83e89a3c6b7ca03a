# build/test/runtime/libcuda.so.1
add_library(mock-cuda SHARED Inputs/mock_cuda.c)
target_include_directories(mock-cuda PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(mock-cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_executable(launches Inputs/launches.c)
target_link_libraries(launches PRIVATE mock-cuda TileRuntime)
set_target_properties(launches PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
