# tilec carries the measuring program inside it, and so has nothing to look for once installed.
set(program ${PROJECT_BINARY_DIR}/compiler/measure/tile-measure)
add_library(TileEmbeddedMeasure STATIC Measure.c)
target_compile_options(TileEmbeddedMeasure PRIVATE
  -std=c23 -fPIC --embed-dir=${PROJECT_BINARY_DIR}/compiler/measure)
add_dependencies(TileEmbeddedMeasure tile-measure)
set_source_files_properties(Measure.c PROPERTIES OBJECT_DEPENDS ${program})

tile_library(TileTune TileRun TileEmbeddedMeasure)
