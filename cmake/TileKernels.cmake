# Compiling the files of kernels/ with the tilec that this build makes.


set(TILE_WORKLOADS trimul gdn_fwd_h mla_decode nvfp4_gemv)

# tile_compile_kernel(matmul sm_90a,cpu matmul.o) adds the rule for that output.
function(tile_compile_kernel name targets output)
  set(source ${PROJECT_SOURCE_DIR}/kernels/${name}.tile)
  file(GLOB imports ${PROJECT_SOURCE_DIR}/kernels/lib/*.tile)
  cmake_path(GET output PARENT_PATH folder)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND tilec ${source} --target ${targets} -o ${output}
    DEPENDS tilec ${source} ${imports}
    COMMENT "tilec kernels/${name}.tile --target ${targets}")
endfunction()
