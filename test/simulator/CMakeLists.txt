tile_unit_test(simulator TileRun)
target_sources(simulator-test PRIVATE Fixture.cpp)
set_source_files_properties(MutantsTest.cpp PROPERTIES
  COMPILE_DEFINITIONS INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/")
set_source_files_properties(AmdMatricesTest.cpp PROPERTIES COMPILE_DEFINITIONS
  MFMA_LAYOUTS="${PROJECT_SOURCE_DIR}/../shared/hardware/mfma_cdna3_layouts.csv")
