# How the compiler's own libraries, tools and generated sources are declared.

add_library(tile_options INTERFACE)
target_include_directories(tile_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(tile_options SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/generated ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
# Without the timestamp, ccache can reuse objects built on an identical precompiled header.
target_compile_options(tile_options INTERFACE
  -O1 -Wall -fno-exceptions "SHELL:-Xclang -fno-pch-timestamp")
target_link_options(tile_options INTERFACE -fuse-ld=lld)
target_link_libraries(tile_options INTERFACE tile_llvm)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(tile_precompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(tile_precompiled PRIVATE tile_options)
target_precompile_headers(tile_precompiled PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

add_custom_target(tile_generated)

# tile_tablegen(Ops.td Ops.h.inc -gen-op-decls) writes generated/<this folder>/Ops.h.inc.
function(tile_tablegen source output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(path ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} -I${PROJECT_SOURCE_DIR} ${includes}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${source}
    DEPFILE ${path}.d)
  string(MAKE_C_IDENTIFIER "generate_${folder}_${output}" name)
  add_custom_target(${name} DEPENDS ${path})
  add_dependencies(tile_generated ${name})
endfunction()

function(tile_configure_target name)
  target_link_libraries(${name} PUBLIC tile_options ${ARGN})
  target_precompile_headers(${name} REUSE_FROM tile_precompiled)
  add_dependencies(${name} tile_generated)
endfunction()

# tile_library(NAME [libraries...]) builds every .cpp file of the current folder.
function(tile_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  tile_configure_target(${name} ${ARGN})
endfunction()

# tile_tool(NAME SOURCE [libraries...]) builds build/bin/NAME.
function(tile_tool name source)
  add_executable(${name} ${source})
  tile_configure_target(${name} ${ARGN})
endfunction()

# Adds every subfolder of the current one that has a CMakeLists.txt.
function(tile_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
