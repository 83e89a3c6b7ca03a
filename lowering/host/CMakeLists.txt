tile_library(TileHost TileDialect TileScalar)
