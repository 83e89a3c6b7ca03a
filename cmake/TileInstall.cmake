# What `cmake --install` and CPack deliver. Nothing installed names the prefix, so it can move.
#
# The component `standalone`, which a wheel holds, is the same tree with programs that need no LLVM
# on the machine. The target `standalone-programs` links them, from the same objects.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/TileConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

function(tile_install_programs component)
  set(where COMPONENT ${component})
  if(component STREQUAL standalone)
    list(APPEND where EXCLUDE_FROM_ALL)
  endif()
  # Rewriting the path later would need padding, whose empty entries mean the working folder.
  set_target_properties(${ARGN} PROPERTIES
    INSTALL_RPATH $ORIGIN/../lib/tilec BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${ARGN} RUNTIME_DEPENDENCY_SET ${component} RUNTIME DESTINATION bin ${where})
  if(TILE_STATIC_LLVM OR component STREQUAL standalone)
    # Takes along each library but those that every Linux has.
    install(RUNTIME_DEPENDENCY_SET ${component} DESTINATION lib/tilec ${where}
      DIRECTORIES ${LLVM_LIBRARY_DIR}
      PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|z)\\.so"
      POST_EXCLUDE_REGEXES "^(/usr)?/lib.*/lib(stdc\\+\\+|gcc_s)\\.so")
    foreach(package libllvm22 libzstd1)
      install(FILES /usr/share/doc/${package}/copyright RENAME copyright.${package} OPTIONAL
        DESTINATION share/doc/tilec ${where})
    endforeach()
  else()
    set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH ${LLVM_LIBRARY_DIR})
  endif()

  install(FILES cmake/package/TileConfig.cmake cmake/package/TileAddLibrary.cmake
    ${PROJECT_BINARY_DIR}/TileConfigVersion.cmake DESTINATION lib/cmake/Tile ${where})
  install(DIRECTORY kernels DESTINATION share/tilec ${where})
  install(FILES README.md DESTINATION share/doc/tilec ${where})
  install(FILES LICENSE RENAME copyright DESTINATION share/doc/tilec ${where})
  install(DIRECTORY docs examples DESTINATION share/doc/tilec ${where}
    REGEX "/examples/CMakeLists.txt$|/(build|target|__pycache__)$" EXCLUDE)
endfunction()

get_property(programs DIRECTORY compiler/tools PROPERTY BUILDSYSTEM_TARGETS)
add_custom_target(programs DEPENDS ${programs})
tile_install_programs(tools ${programs})

list(REMOVE_ITEM programs tile-opt)
foreach(program IN LISTS programs)
  add_executable(${program}-standalone EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}>)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  target_link_libraries(${program}-standalone PRIVATE ${libraries})
  set_target_properties(${program}-standalone PROPERTIES TILE_STATIC_LLVM ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standalone)
endforeach()
list(TRANSFORM programs APPEND -standalone OUTPUT_VARIABLE standalone_programs)
add_custom_target(standalone-programs DEPENDS ${standalone_programs})
tile_install_programs(standalone ${standalone_programs})
# Not OUTPUT_NAME, after which `ninja tilec` would mean this program.
foreach(program IN LISTS programs)
  set(path "\"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/${program}")
  install(CODE "file(RENAME ${path}-standalone\" ${path}\")" COMPONENT standalone EXCLUDE_FROM_ALL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time compiler for GPU tile kernels")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Compiles .tile files to objects and C headers for NVIDIA and AMD GPUs and for
the CPU. Programs that link them need no library but libc.")
set(CPACK_PACKAGE_CONTACT "The tilec project" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps may find libLLVM by a link that belongs to the -dev package, and then omits it.
if(NOT TILE_STATIC_LLVM)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libllvm22 (>= 1:${LLVM_PACKAGE_VERSION})")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS cmake)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_STRIP_FILES ON)
include(CPack)
