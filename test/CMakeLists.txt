# `lit build/test` runs every test: the files under this folder and the GoogleTest programs.

find_package(GTest REQUIRED)
find_program(TILE_PYTHON python3 REQUIRED
  HINTS $ENV{XDG_CACHE_HOME}/tilec/venv/bin $ENV{HOME}/.cache/tilec/venv/bin
  DOC "A Python with the packages of scripts/requirements.txt")

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(unit/lit.site.cfg.py.in unit/lit.site.cfg.py @ONLY)

# tile_unit_test(NAME [libraries...]) builds the current folder's *Test.cpp files as the GoogleTest
# program NAME-test.
function(tile_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *Test.cpp)
  add_executable(${name}-test ${sources})
  tile_configure_target(${name}-test GTest::gtest_main ${ARGN})
  set_target_properties(${name}-test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)
endfunction()

tile_add_subfolders()
