# tile_add_library(NAME [STATIC|SHARED]
#                  SOURCES a.tile...
#                  TARGETS sm_90a cpu...
#                  [DEFINITIONS NAME=VALUE...] [INCLUDE_DIRECTORIES DIR...] [OPTIONS FLAG...])
#
# Makes a library with an object for each source. Whatever links it can include `a.h`.

cmake_policy(VERSION 3.23)

# A generator expression for each item of a property, after `flag`. The items may be such expressions
# themselves, and may hold commas, which is why they pass through a property.
function(_tile_prefix_each result flag target property)
  set(items "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},${property}>>")
  set(${result} "$<$<BOOL:$<JOIN:${items},>>:${flag}$<JOIN:${items},;${flag}>>" PARENT_SCOPE)
endfunction()

function(tile_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" ""
    "SOURCES;TARGETS;DEFINITIONS;INCLUDE_DIRECTORIES;OPTIONS")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  list(FILTER languages INCLUDE REGEX "^(C|CXX)$")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tile_add_library(${name}): unexpected ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_SOURCES OR NOT arg_TARGETS)
    message(FATAL_ERROR "tile_add_library(${name}) needs both SOURCES and TARGETS")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "tile_add_library(${name}) cannot be both STATIC and SHARED")
  elseif(NOT languages)
    message(FATAL_ERROR "tile_add_library(${name}) needs C or CXX among the project's languages")
  endif()

  list(JOIN arg_TARGETS , targets)
  set(directories "")
  foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
    if(NOT directory MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    endif()
    list(APPEND directories "${directory}")
  endforeach()
  _tile_prefix_each(defines -D ${name} TILE_DEFINITIONS)
  _tile_prefix_each(includes -I ${name} TILE_INCLUDE_DIRECTORIES)
  list(LENGTH arg_SOURCES count)
  if(count GREATER 1)
    list(APPEND arg_OPTIONS --allow-unused-defines)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.tilec")
  set(objects "")
  set(headers "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    set(output "${folder}/${stem}")
    if("${output}.o" IN_LIST objects)
      message(FATAL_ERROR "tile_add_library(${name}): two sources would both give ${stem}.h")
    endif()
    # A depfile cannot name a tuning file that has yet to be made.
    cmake_path(REPLACE_EXTENSION source LAST_ONLY .tuning OUTPUT_VARIABLE tuning)
    string(REGEX REPLACE "[[*?]" "[\\0]" tuning "${tuning}")
    file(GLOB tuning CONFIGURE_DEPENDS "${tuning}")
    add_custom_command(OUTPUT "${output}.o" "${output}.h"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND Tile::tilec "${source}" --target ${targets} "${defines}" "${includes}" ${arg_OPTIONS}
              -o "${output}.o" --depfile "${output}.d"
      DEPENDS Tile::tilec "${source}" ${tuning}
      DEPFILE "${output}.d"
      COMMENT "Compiling ${stem}.tile for ${targets}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${output}.o")
    list(APPEND headers "${output}.h")
  endforeach()

  if(arg_SHARED)
    add_library(${name} SHARED ${objects})
  else()
    add_library(${name} STATIC ${objects})
  endif()
  list(GET languages 0 language)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE ${language}
    TILE_DEFINITIONS "${arg_DEFINITIONS}" TILE_INCLUDE_DIRECTORIES "${directories}")
  target_sources(${name} PUBLIC FILE_SET HEADERS BASE_DIRS "${folder}" FILES ${headers})
endfunction()
