# Objects built for an executable may go into a library only if their symbols stay inside it, and
# only if they define nothing thread_local.
add_library(tile-jit MODULE TileJit.cpp)
tile_configure_target(tile-jit TileRun TileReport)
set_target_properties(tile-jit PROPERTIES
  POSITION_INDEPENDENT_CODE OFF
  DEFINE_SYMBOL ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_options(tile-jit PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
# Tests call what it compiles through the Python package.
add_dependencies(tile-jit python-package)
