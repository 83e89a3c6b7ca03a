tile_tool(tile-opt tile-opt.cpp
  TileCpu
  TileDialect
  TileGpu
  TileHost
)

tile_tool(tilec tilec.cpp TileTune)
target_compile_definitions(tilec PRIVATE TILE_VERSION="${PROJECT_VERSION}")

tile_tool(tile-lsp tile-lsp.cpp TileLsp)
target_compile_definitions(tile-lsp PRIVATE TILE_VERSION="${PROJECT_VERSION}")
