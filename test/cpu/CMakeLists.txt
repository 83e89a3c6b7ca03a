tile_unit_test(cpu TileCpu TileBareJit)
