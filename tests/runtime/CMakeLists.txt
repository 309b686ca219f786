# Built from device_runtime/ with -DSCRALIGN_TESTS=ON. test_native.py and test_arm.py run these.
find_package(Threads REQUIRED)

function(add_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ../../benchmarks/native)
  # Contraction would change the naive loops' results; optimising them is not worth the time.
  target_compile_options(${name} PRIVATE ${warnings} -ffp-contract=off -O1)
  target_link_libraries(${name} PRIVATE scralign_static Threads::Threads)
endfunction()

add_program(kernel_test kernel_test.cpp)
add_program(print_faces print_faces.cpp)
add_program(loader_test loader_test.cpp fuzz_loader.cpp)
add_program(random_frames_test random_frames_test.cpp fuzz_frames.cpp)
add_program(frame_test frame_test.cpp)
target_link_options(frame_test PRIVATE -Wl,--wrap=calloc)
add_program(c_api_test c_api_test.c)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_api_test PRIVATE -Wno-missing-field-initializers)

# The same program as it was built for the last release, whose structs are shorter.
add_program(released_c_api_test c_api_test.c)
target_include_directories(released_c_api_test BEFORE PRIVATE ../released/include-0.2.0)
target_compile_options(released_c_api_test PRIVATE -Wno-missing-field-initializers)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer")
  foreach(name fuzz_loader fuzz_frames)
    add_program(${name} ${name}.cpp)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
