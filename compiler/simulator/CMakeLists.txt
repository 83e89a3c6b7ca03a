find_library(BOOST_CONTEXT_LIBRARY NAMES libboost_context.a boost_context REQUIRED)

tile_library(TileSimulator TileRuntime ${BOOST_CONTEXT_LIBRARY})
file(GLOB models CONFIGURE_DEPENDS amd/*.cpp nvidia/*.cpp)
target_sources(TileSimulator PRIVATE ${models})

# It has a thread_local, which can go into the tests' shared library only if built like this.
set_source_files_properties(Cluster.cpp PROPERTIES COMPILE_OPTIONS -fPIC SKIP_PRECOMPILE_HEADERS ON)
