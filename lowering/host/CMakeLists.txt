tile_library(TileHost TileDialect)
