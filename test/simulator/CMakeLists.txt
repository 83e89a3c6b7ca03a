tile_unit_test(simulator TileSimulator)
target_sources(simulator-test PRIVATE Fixture.cpp)
