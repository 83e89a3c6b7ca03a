tile_library(TileCpu TileScalar)
