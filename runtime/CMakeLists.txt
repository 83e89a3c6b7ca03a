# The runtime is built twice: as an archive that tilec links into each object, and as a library
# for code that tilec runs in process.

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB headers CONFIGURE_DEPENDS *.h)
# Its loops take a few trips, which vectors and unrolling by an unknown count only slow down.
set(flags -std=c11 -D_GNU_SOURCE -O2 -fno-vectorize -mllvm=-unroll-runtime=false
  -fPIC -Wall -Wextra -I${PROJECT_SOURCE_DIR})

add_library(TileRuntime STATIC ${sources})
target_compile_options(TileRuntime PRIVATE ${flags})

# From this folder, by relative names and with no other flags, so that nothing of this build reaches
# users' objects.
set(archive ${CMAKE_CURRENT_BINARY_DIR}/runtime.a)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  set(part ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${part}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang ${flags} -fno-ident -fno-addrsig -c ${name} -o ${part}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${source} ${headers})
  list(APPEND parts ${part})
endforeach()
add_custom_command(OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-ar rcD ${archive} ${parts}
  DEPENDS ${parts})

add_library(TileEmbeddedRuntime STATIC embedded/Embedded.c ${archive})
target_compile_options(TileEmbeddedRuntime PRIVATE
  -std=c23 -fPIC -I${PROJECT_SOURCE_DIR} --embed-dir=${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(embedded/Embedded.c PROPERTIES OBJECT_DEPENDS ${archive})
