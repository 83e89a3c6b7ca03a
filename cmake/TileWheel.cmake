# What `pip` builds and installs. The compiler goes into the environment's own bin/, lib/ and share/,
# where shells and find_package look.

install(TARGETS python-package LIBRARY DESTINATION tilec COMPONENT wheel)
add_custom_target(wheel DEPENDS python-package)

if(TILE_WHEEL_COMPILER STREQUAL source)
  add_dependencies(wheel standalone-programs)
  set(compiler_build ${PROJECT_BINARY_DIR})
elseif(NOT TILE_WHEEL_COMPILER STREQUAL none)
  set(compiler_build ${TILE_WHEEL_COMPILER})
endif()
if(compiler_build)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CMAKE_COMMAND}]]
    --install [[${compiler_build}]] --component standalone --prefix [[${SKBUILD_DATA_DIR}]] --strip)"
    COMPONENT wheel)
endif()
