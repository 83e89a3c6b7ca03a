add_library(TileBareJit STATIC BareJit.cpp)
tile_configure_target(TileBareJit TileScalar)

tile_unit_test(scalar TileBareJit)
