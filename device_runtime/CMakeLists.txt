cmake_minimum_required(VERSION 3.18)
file(STRINGS include/scralign.h version REGEX "define SCR_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(scralign VERSION ${version} LANGUAGES C CXX)

option(SCRALIGN_TESTS "Build the runtime's tests, with warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# GCC's notes on old changes to the ARM ABI concern no caller, since the interface is C.
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-psabi)
if(SCRALIGN_TESTS)
  list(APPEND warnings -Werror)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
if(EMSCRIPTEN)
  list(FILTER sources EXCLUDE REGEX "/target_(wasm|portable)[.]cpp$")  # web.cmake adds these
endif()
set(exact_floats -ffp-contract=off -fno-math-errno -fno-trapping-math)
add_library(scralign_objects OBJECT ${sources})
target_include_directories(scralign_objects PUBLIC include PRIVATE src)
target_compile_options(scralign_objects PRIVATE ${warnings} ${exact_floats})

# Little time is spent in these. Every 64-bit ARM processor has NEON, so none needs the portable
# kernels.
file(GLOB cold src/client/*.cpp src/telemetry/batch.cpp src/model/scheme.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND cold src/simd/target_portable.cpp)
endif()
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

if(SKBUILD)
  include(cmake/python.cmake)
elseif(EMSCRIPTEN)
  include(cmake/web.cmake)
else()
  include(cmake/libraries.cmake)
endif()

if(SCRALIGN_TESTS)
  add_subdirectory(../tests/runtime tests)
endif()
