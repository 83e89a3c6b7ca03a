tile_library(TileGpu LowerDialect TileScalar)
file(GLOB stages CONFIGURE_DEPENDS */*.cpp ../nvvm/*.cpp ../rocdl/*.cpp)
target_sources(TileGpu PRIVATE ${stages})
target_compile_options(TileGpu PRIVATE -Wno-deprecated-declarations)
