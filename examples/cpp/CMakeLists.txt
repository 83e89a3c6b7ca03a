cmake_minimum_required(VERSION 3.23)
project(example CXX)

find_package(CUDAToolkit REQUIRED)
find_package(Tile REQUIRED)
tile_add_library(kernels SOURCES normalise.tile TARGETS sm_90a sm_80)

add_executable(example Main.cpp)
target_compile_features(example PRIVATE cxx_std_17)
target_link_libraries(example PRIVATE kernels CUDA::cuda_driver)
