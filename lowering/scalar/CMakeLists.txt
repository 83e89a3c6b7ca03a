tile_library(TileScalar TileDialect)
