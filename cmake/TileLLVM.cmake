# The target `tile_llvm` links LLVM, MLIR and lld: as shared libraries, or from their archives for
# a program whose property TILE_STATIC_LLVM is set.

find_package(LLVM 22.1 REQUIRED CONFIG)
set(MLIR_INCLUDE_DIRS ${TILE_LLVM}/include)

# A conda environment is not a place that installed programs can rely on.
if(EXISTS ${TILE_LLVM}/conda-meta)
  set(is_conda ON)
endif()
option(TILE_STATIC_LLVM "Link every program with the archives of LLVM and MLIR" ${is_conda})

# The exported targets of these archives depend on the shared libLLVM, so files are named instead.
# lld takes what it needs from them in any order.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(FILTER archives EXCLUDE REGEX "(TableGen|Tblgen|Test|CAPI)[^/]*$")
find_library(TILE_ZLIB z REQUIRED)
find_library(TILE_ZSTD zstd REQUIRED)
add_library(tile_no_polly STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/NoPolly.cpp)
target_include_directories(tile_no_polly SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_target_properties(tile_no_polly PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(tile_llvm_static INTERFACE)
target_link_libraries(tile_llvm_static INTERFACE ${archives} tile_no_polly -Wl,--gc-sections)

set(is_static $<OR:$<BOOL:${TILE_STATIC_LLVM}>,$<BOOL:$<TARGET_PROPERTY:TILE_STATIC_LLVM>>>)
add_library(tile_llvm_shared INTERFACE)
target_link_libraries(tile_llvm_shared INTERFACE ${LLVM_LIBRARY_DIR}/libMLIR.so LLVM)
add_library(tile_llvm INTERFACE)
target_link_libraries(tile_llvm INTERFACE
  ${LLVM_LIBRARY_DIR}/liblldELF.a ${LLVM_LIBRARY_DIR}/liblldCommon.a
  $<IF:${is_static},tile_llvm_static,tile_llvm_shared> ${TILE_ZLIB} ${TILE_ZSTD})
