# The target `demo` builds build/bin/demo as a user would: tilec for each kernel, then plain cc.

set(objects)
foreach(name IN LISTS TILE_WORKLOADS)
  tile_compile_kernel(${name} sm_90a,sm_80,cpu ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS demo/*.c)
file(GLOB headers CONFIGURE_DEPENDS demo/*.h)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/bin/demo
  COMMAND cc -O2 -Wall -I${CMAKE_CURRENT_BINARY_DIR} ${sources} ${objects} -lm
          -o ${PROJECT_BINARY_DIR}/bin/demo
  DEPENDS ${sources} ${headers} ${objects}
  COMMENT "cc examples/demo/*.c *.o")
add_custom_target(demo DEPENDS ${PROJECT_BINARY_DIR}/bin/demo)
