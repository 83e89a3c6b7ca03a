# The runtime is built twice: as bitcode, which tilec copies into each object, and natively, for
# code that tilec runs in process.

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB headers CONFIGURE_DEPENDS *.h)
# Its loops take a few trips, which vectors and unrolling only slow down.
set(flags -std=c11 -D_GNU_SOURCE -O2 -fno-vectorize -fno-unroll-loops
  -fPIC -Wall -Wextra -I${PROJECT_SOURCE_DIR})

add_library(TileRuntime STATIC ${sources})
target_compile_options(TileRuntime PRIVATE ${flags})

# From this folder, and by relative names, so that no path of the build reaches users' objects.
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/runtime.bc)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  set(part ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc)
  add_custom_command(OUTPUT ${part}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang ${flags} -fno-ident -emit-llvm -c ${name} -o ${part}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${source} ${headers})
  list(APPEND parts ${part})
endforeach()
add_custom_command(OUTPUT ${bitcode}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${parts} -o ${bitcode}
  DEPENDS ${parts})

add_library(TileEmbeddedRuntime STATIC embedded/Embedded.c ${bitcode})
target_compile_options(TileEmbeddedRuntime PRIVATE
  -std=c23 -fPIC -I${PROJECT_SOURCE_DIR} --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(embedded/Embedded.c PROPERTIES OBJECT_DEPENDS ${bitcode})
