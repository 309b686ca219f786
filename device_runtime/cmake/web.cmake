# The two WebAssembly modules, which `make web` copies into web/. They hold the C interface, and
# need none of Emscripten's JavaScript.
set(exports malloc free)
foreach(header include/scralign.h include/scralign_client.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "\nSCR_API [^(]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".* " "")
  list(APPEND exports ${declarations})
endforeach()
list(REMOVE_ITEM exports scr_model_load_file)
list(TRANSFORM exports PREPEND _)
list(JOIN exports "," exports)

set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set_target_properties(scralign_objects PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(scralign_objects PUBLIC -msimd128 -fwasm-exceptions)
# This Emscripten's Binaryen cannot read what its Clang writes, and is not run below -O2.
target_link_options(scralign_objects PUBLIC -O1 -fwasm-exceptions -sASSERTIONS=0 -sSTACK_SIZE=1MB
  -sALLOW_MEMORY_GROWTH)

# Every visitor downloads the module, and little of its time is spent outside the kernels.
target_compile_options(scralign_objects PRIVATE -Os)

add_library(kernel_test_objects OBJECT EXCLUDE_FROM_ALL
  ../tests/runtime/kernel_test.cpp ../tests/web/own_pixels.cpp src/simd/target_portable.cpp)
target_include_directories(kernel_test_objects PRIVATE src ../benchmarks/native)
target_compile_options(kernel_test_objects PRIVATE ${warnings} ${exact_floats} -O1)
target_link_libraries(kernel_test_objects PRIVATE scralign_objects)

function(add_module name)
  add_library(${name}_kernels OBJECT src/simd/wasm/target_wasm.cpp)
  target_include_directories(${name}_kernels PUBLIC src)
  target_compile_options(${name}_kernels PRIVATE ${warnings} ${exact_floats} ${ARGN})
  target_link_libraries(${name}_kernels PUBLIC scralign_objects)

  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_kernels scralign_objects)
  target_link_options(${name} PRIVATE --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
    -sEXPORTED_FUNCTIONS=${exports} -Wl,--strip-all,--compress-relocations)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm)

  add_executable(${name}_kernel_test EXCLUDE_FROM_ALL)
  target_link_libraries(${name}_kernel_test PRIVATE
    kernel_test_objects ${name}_kernels scralign_objects)
endfunction()

add_module(scralign)
add_module(scralign-relaxed -mrelaxed-simd)
