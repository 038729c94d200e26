# Builds a CMake project through smartcc:
#
#   cmake -B build -DCMAKE_BUILD_TYPE=Release --toolchain /path/to/smartcc.cmake
#
# CMake still knows the real compiler, and smartcc launches it for each compile and link, so the
# build keeps the compiler that was chosen here. Cache variables:
#
#   SMARTCC_CHAINLOAD_TOOLCHAIN_FILE  your own toolchain file, which is read first
#   SMARTCC_EXECUTABLE                smartcc itself, if it is not found

if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "smartcc.cmake needs CMake 3.21 or later; with this one, set CC=smartcc.")
endif()

# CMake reads a toolchain file again for each of its test projects.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SMARTCC_CHAINLOAD_TOOLCHAIN_FILE SMARTCC_EXECUTABLE)

if(SMARTCC_CHAINLOAD_TOOLCHAIN_FILE)
  get_filename_component(_smartcc_own "${SMARTCC_CHAINLOAD_TOOLCHAIN_FILE}" ABSOLUTE
                         BASE_DIR "${CMAKE_SOURCE_DIR}")
  set(SMARTCC_CHAINLOAD_TOOLCHAIN_FILE "${_smartcc_own}" CACHE FILEPATH "Your own toolchain file" FORCE)
  include("${_smartcc_own}")
endif()

# Those projects get the compiler that was chosen, and smartcc would pass their calls on in any case.
get_property(_smartcc_is_test GLOBAL PROPERTY IN_TRY_COMPILE)
if(_smartcc_is_test)
  return()
endif()

# The smartcc that this file was installed with comes first. The one in a checkout comes last,
# because it runs under any python3, which may lack smartcc's dependencies.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../../smartcc/launch.py")
  set(_smartcc_places PATHS "${CMAKE_CURRENT_LIST_DIR}/../../.venv/bin")
else()
  set(_smartcc_places HINTS)
endif()
find_program(SMARTCC_EXECUTABLE smartcc ${_smartcc_places} "${CMAKE_CURRENT_LIST_DIR}/../../bin"
             "${CMAKE_CURRENT_LIST_DIR}/../../../../../../bin"  # from lib/pythonX/site-packages
             NO_CMAKE_FIND_ROOT_PATH)
if(NOT SMARTCC_EXECUTABLE)
  message(FATAL_ERROR "smartcc was not found; put it on PATH, or set SMARTCC_EXECUTABLE.")
endif()

foreach(_smartcc_pair IN ITEMS "C;cc;CC" "CXX;cxx;CXX")
  list(GET _smartcc_pair 0 _smartcc_language)
  list(GET _smartcc_pair 1 _smartcc_key)
  list(GET _smartcc_pair 2 _smartcc_variable)

  # Unless CMake was given a compiler, take SMARTCC_CC or the `cc` setting, as smartcc would.
  if(NOT CMAKE_${_smartcc_language}_COMPILER AND NOT DEFINED CACHE{CMAKE_${_smartcc_language}_COMPILER})
    if(NOT DEFINED _smartcc_failed)
      execute_process(COMMAND "${SMARTCC_EXECUTABLE}" config --json
                      OUTPUT_VARIABLE _smartcc_setting RESULT_VARIABLE _smartcc_failed)
    endif()
    if(NOT _smartcc_failed)
      string(JSON _smartcc_origin GET "${_smartcc_setting}" ${_smartcc_key} origin)
      string(JSON _smartcc_value GET "${_smartcc_setting}" ${_smartcc_key} value)
      if(_smartcc_origin MATCHES "^SMARTCC_" OR "$ENV{${_smartcc_variable}}" MATCHES "^$|smartc(c|\\+\\+)$")
        set(ENV{${_smartcc_variable}} "${_smartcc_value}")
      endif()
    endif()
  endif()

  # A launcher of the user's own, such as ccache, goes behind smartcc.
  foreach(_smartcc_launcher IN ITEMS CMAKE_${_smartcc_language}_COMPILER_LAUNCHER
                                     CMAKE_${_smartcc_language}_LINKER_LAUNCHER)
    if(NOT DEFINED ${_smartcc_launcher})
      set(${_smartcc_launcher} "$ENV{${_smartcc_launcher}}")
    endif()
    if(NOT "${${_smartcc_launcher}}" MATCHES "(^|/)smartcc(;|$)")
      set(${_smartcc_launcher} "${SMARTCC_EXECUTABLE}" ${${_smartcc_launcher}})
    endif()
  endforeach()
endforeach()

# A project may replace these launchers with its own, most often ccache. So once all targets are
# known, each gets smartcc back.
function(_smartcc_keep_launcher target property rule)
  get_property(launcher TARGET ${target} PROPERTY ${property})
  list(FILTER launcher EXCLUDE REGEX "(^|/)smartcc$")
  if(rule AND NOT "${launcher}" MATCHES "ccache$")
    list(PREPEND launcher "${rule}")
  endif()
  if("${launcher}" MATCHES ";(.*/)?s?ccache$")  # as in `env NAME=VALUE ccache`
    list(INSERT launcher -1 "${SMARTCC_EXECUTABLE}")
  else()
    list(PREPEND launcher "${SMARTCC_EXECUTABLE}")
  endif()
  set_property(TARGET ${target} PROPERTY ${property} ${launcher})
endfunction()

function(_smartcc_keep_launchers)
  # A cache that is named for every compile would come before the launchers, and store nothing.
  get_property(rule GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
  if("${rule}" MATCHES "^([^ ]*/)?s?ccache$")
    set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "")
  else()
    set(rule "")
  endif()
  set(folders "${CMAKE_SOURCE_DIR}")
  while(folders)
    list(POP_FRONT folders folder)
    get_directory_property(below DIRECTORY "${folder}" SUBDIRECTORIES)
    list(APPEND folders ${below})
    get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
      get_property(type TARGET ${target} PROPERTY TYPE)
      if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
        foreach(language C CXX)
          _smartcc_keep_launcher(${target} ${language}_COMPILER_LAUNCHER "${rule}")
          _smartcc_keep_launcher(${target} ${language}_LINKER_LAUNCHER "")
        endforeach()
      endif()
    endforeach()
  endwhile()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _smartcc_keep_launchers)
