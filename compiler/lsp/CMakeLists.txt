tile_library(TileLsp TileFrontend TileHost)
