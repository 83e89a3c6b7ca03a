tile_unit_test(gpu TileGpu)
