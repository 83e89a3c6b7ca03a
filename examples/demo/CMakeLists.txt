cmake_minimum_required(VERSION 3.23)
project(example C)

find_package(Tile REQUIRED)
set(TILE_TARGETS sm_90a sm_80 cpu CACHE STRING "The targets to compile for")
set(sources trimul.tile gdn_fwd_h.tile mla_decode.tile nvfp4_gemv.tile)
list(TRANSFORM sources PREPEND ${Tile_KERNELS_DIR}/)
tile_add_library(kernels SOURCES ${sources} TARGETS ${TILE_TARGETS})

add_executable(example Main.c Support.c Trimul.c Gdn.c Mla.c Gemv.c)
target_link_libraries(example PRIVATE kernels m)
