# Compiling the files of kernels/ with the tilec that this build makes.

set(TILE_WORKLOADS trimul gdn_fwd_h mla_decode nvfp4_gemv)

# tile_compile_kernel(matmul sm_90a,cpu matmul.o) adds the rule for that output.
function(tile_compile_kernel name targets output)
  set(source ${PROJECT_SOURCE_DIR}/kernels/${name}.tile)
  file(GLOB tuning CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/${name}.tuning)
  cmake_path(GET output PARENT_PATH folder)
  string(SHA1 id ${output})
  set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}-${id}.d)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND tilec ${source} --target ${targets} -o ${output} --depfile ${depfile}
    DEPENDS tilec ${source} ${tuning}
    DEPFILE ${depfile}
    COMMENT "tilec kernels/${name}.tile --target ${targets}")
endfunction()
