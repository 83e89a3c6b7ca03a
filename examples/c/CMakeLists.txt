cmake_minimum_required(VERSION 3.23)
project(example C)

find_package(Tile REQUIRED)
tile_add_library(kernels SOURCES softmax.tile TARGETS sm_90a gfx950 cpu)

add_executable(example Main.c)
target_link_libraries(example PRIVATE kernels)
