# The program that `tilec tune` and `tilec bench` write into a folder. It runs where there is no
# compiler, so it needs no library but libc.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tile-measure ${sources})
target_include_directories(tile-measure PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(tile-measure PRIVATE -O2 -Wall -fno-exceptions)
target_link_libraries(tile-measure PRIVATE TileRuntime)
target_link_options(tile-measure PRIVATE
  -fuse-ld=lld -static-libstdc++ -static-libgcc -s LINKER:--gc-sections)
set_target_properties(tile-measure PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SKIP_BUILD_RPATH ON)
