# The target `python-package` writes build/python/tilec/, which can be imported where it is.

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${TILE_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/tilec)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(python-package MODULE ${sources})
target_include_directories(python-package PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(python-package SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
# Its loops take a few trips, which vectors only slow down.
target_compile_options(python-package PRIVATE
  -std=c11 -O2 -fno-tree-vectorize -fno-plt -Wall -Wextra -fvisibility=hidden)
target_compile_definitions(python-package PRIVATE TILE_VERSION="${PROJECT_VERSION}")
set_target_properties(python-package PROPERTIES
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB modules CONFIGURE_DEPENDS tilec/*.py)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
