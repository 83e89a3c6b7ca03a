# Compiling the files of kernels/ with the tilec that this build makes.

file(GLOB TILE_KERNELS CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.tile)
set(TILE_WORKLOADS trimul gdn_fwd_h mla_decode nvfp4_gemv)

# tile_compile_kernel(matmul sm_90a,cpu matmul.o) adds the rule for that output.
function(tile_compile_kernel name targets output)
  set(source ${PROJECT_SOURCE_DIR}/kernels/${name}.tile)
  set(imports)
  if(EXISTS ${source})
    file(STRINGS ${source} imports REGEX "^from ")
    list(TRANSFORM imports REPLACE "^from ([^ ]+) .*" ${PROJECT_SOURCE_DIR}/kernels/\\1.tile)
  endif()
  cmake_path(GET output PARENT_PATH folder)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND tilec ${source} --target ${targets} -o ${output}
    DEPENDS tilec ${source} ${imports}
    COMMENT "tilec kernels/${name}.tile --target ${targets}")
endfunction()
