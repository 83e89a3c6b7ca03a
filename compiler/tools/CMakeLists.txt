tile_tool(tile-opt tile-opt.cpp
  TileCpu
  TileDialect
)
