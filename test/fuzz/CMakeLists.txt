# libFuzzer programs, built only on request. Each compiles the code that it tests once more, with
# sanitizers.

function(tile_fuzzer name)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${ARGN})
  tile_configure_target(fuzz-${name})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  # LLVM's headers stay as they were precompiled, without sanitizers, like the library behind them.
  target_compile_options(fuzz-${name} PRIVATE
    ${sanitizers} -gline-tables-only "SHELL:-Xclang -fno-validate-pch")
  target_link_options(fuzz-${name} PRIVATE ${sanitizers})
endfunction()

set(run ${PROJECT_SOURCE_DIR}/compiler/run)
tile_fuzzer(tensors FuzzTensors.cpp ${run}/Array.cpp ${run}/Npy.cpp ${run}/Safetensors.cpp)

file(GLOB frontend CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/compiler/frontend/*.cpp)
tile_fuzzer(source FuzzSource.cpp ${frontend})
target_link_libraries(fuzz-source PRIVATE TileDialect)
