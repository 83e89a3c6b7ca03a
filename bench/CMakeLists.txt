# The target `bundle` writes build/bundle/, which runs on a GPU machine that has no compiler.
# Its parts build alone too: bundle-sm_90a (the timed kernels), bundle-tests, bundle-demo,
# bundle-runtime and bundle-embedding.

set(bundle ${PROJECT_BINARY_DIR}/bundle)
# Only the tests load the other kernels, so those travel compressed, as the test cases do.
set(timed ${TILE_WORKLOADS} matmul matmul_fp8 attention rms_norm softmax)
set(copy ${CMAKE_COMMAND} -E copy_if_different)
file(GLOB package CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/python/tilec/*.py)

add_custom_target(bundle-files
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle}/tilec ${bundle}/yardstick ${bundle}/kernels ${bundle}/test
  COMMAND ${CMAKE_COMMAND} -E copy_directory bench/yardstick ${bundle}/yardstick
  COMMAND ${CMAKE_COMMAND} -E copy_directory kernels ${bundle}/kernels
  COMMAND ${CMAKE_COMMAND} -E copy_directory test/execute ${bundle}/test/execute
  COMMAND ${CMAKE_COMMAND} -E copy_directory test/differential ${bundle}/test/differential
  COMMAND ${copy} bench/candidate.py bench/large.py bench/standard.py bench/serving.py
          bench/repeat.py ${bundle}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${bundle}/tilec
  COMMAND ${copy} ${package} $<TARGET_FILE:python-package> ${bundle}/tilec
  COMMAND ${copy} bench/run.py ${bundle}/run
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

set(libraries)
foreach(name IN LISTS timed)
  set(library ${bundle}/objects/sm_90a/${name}.so)
  tile_compile_kernel(${name} sm_90a ${library})
  list(APPEND libraries ${library})
endforeach()
add_custom_target(bundle-sm_90a DEPENDS bundle-files ${libraries})

# The test runner knows the cases, and recompiles only those that are out of date.
set(compile_tests ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
  ${TILE_PYTHON} ${PROJECT_SOURCE_DIR}/test/execute/run.py --build ${PROJECT_BINARY_DIR}
  --compile --objects ${bundle}/objects)
add_custom_target(bundle-tests
  COMMAND ${compile_tests} --target sm_90a --without ${timed}
  COMMAND ${compile_tests} --target sm_80
  DEPENDS bundle-files tilec)

# This demo shares the bundle's libraries: with objects of its own it would double the size.
file(GLOB demo_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/demo/*.c)
list(TRANSFORM TILE_WORKLOADS REPLACE ".+" "-l:\\0.so" OUTPUT_VARIABLE demo_libraries)
add_custom_target(bundle-demo
  COMMAND cc -O2 ${demo_sources} -I${bundle}/objects/sm_90a -L${bundle}/objects/sm_90a
          ${demo_libraries} -lm -Wl,-rpath,$ORIGIN/objects/sm_90a -o ${bundle}/demo
  DEPENDS bundle-sm_90a
  VERBATIM)

set(calls ${bundle}/objects/sm_90a/calls.so)
add_custom_command(OUTPUT ${calls}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${bundle}/objects/sm_90a
  COMMAND tilec ${CMAKE_CURRENT_SOURCE_DIR}/runtime/calls.tile --target sm_90a -o ${calls}
  DEPENDS tilec runtime/calls.tile)
add_executable(host-cost EXCLUDE_FROM_ALL runtime/HostCost.cpp)
add_executable(load EXCLUDE_FROM_ALL runtime/Load.cpp)
foreach(program host-cost load)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${program} PRIVATE -O2 -Wall)
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc -s LINKER:--gc-sections)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${bundle})
endforeach()
add_custom_target(bundle-runtime DEPENDS host-cost load ${calls})

# The Python package's tests and timing, and the C++ example, which is linked on the GPU machine.
set(embedding ${bundle}/embedding)
add_custom_target(bundle-embedding
  COMMAND ${CMAKE_COMMAND} -E make_directory ${embedding}
  COMMAND ${copy} test/python/pytorch.py bench/python_cost.py examples/cpp/Main.cpp ${embedding}
  COMMAND tilec test/python/Inputs/functions.tile --target sm_90a --tvm-ffi
          -o ${embedding}/functions.so
  COMMAND tilec examples/cpp/normalise.tile --target sm_90a -o ${embedding}/normalise.o
  COMMAND cc -O2 -shared -fPIC -I. bench/CallLoop.c -o ${embedding}/loop.so
  DEPENDS bundle-files tilec
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# From their own folder, so that the libraries name the sources by paths that hold after a move.
set(with_lines tilec lines.tile --target sm_90a --lineinfo)
add_custom_target(bundle-lines
  COMMAND ${CMAKE_COMMAND} -E copy_directory . ${bundle}/lines
  COMMAND ${with_lines} -o ${bundle}/lines/cubin.so
  COMMAND ${with_lines} --ptxas none -o ${bundle}/lines/ptx.so
  DEPENDS bundle-files
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/lines)

add_custom_target(bundle DEPENDS
  bundle-sm_90a bundle-runtime bundle-tests bundle-demo bundle-embedding bundle-lines)
