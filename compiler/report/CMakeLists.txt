tile_library(TileReport TileGpu)
