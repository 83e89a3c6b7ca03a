# find_package(Tile) gives the program Tile::tilec, the function tile_add_library, and
# Tile_KERNELS_DIR, the folder of the standard kernels.

if(CMAKE_VERSION VERSION_LESS 3.23)
  set(Tile_FOUND FALSE)
  set(Tile_NOT_FOUND_MESSAGE "Tile needs CMake 3.23 or later")
  return()
endif()

# Through links, since /lib may be one to /usr/lib.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _tile_prefix)
get_filename_component(_tile_prefix "${_tile_prefix}/../../.." ABSOLUTE)
set(Tile_KERNELS_DIR "${_tile_prefix}/share/tilec/kernels")
if(NOT TARGET Tile::tilec)
  add_executable(Tile::tilec IMPORTED GLOBAL)
  set_target_properties(Tile::tilec PROPERTIES IMPORTED_LOCATION "${_tile_prefix}/bin/tilec")
endif()
unset(_tile_prefix)

include("${CMAKE_CURRENT_LIST_DIR}/TileAddLibrary.cmake")
