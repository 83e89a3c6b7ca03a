tile_tool(tile-read TileRead.cpp TileFrontend)
