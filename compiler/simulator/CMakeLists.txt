find_library(BOOST_CONTEXT_LIBRARY NAMES libboost_context.a boost_context REQUIRED)

tile_library(TileSimulator ${BOOST_CONTEXT_LIBRARY})
file(GLOB models CONFIGURE_DEPENDS nvidia/*.cpp)
target_sources(TileSimulator PRIVATE ${models})
