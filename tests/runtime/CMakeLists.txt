# Built from device_runtime/ with -DSCRALIGN_TESTS=ON. test_native.py runs the programs.
find_package(Threads REQUIRED)

foreach(name kernel_test loader_test frame_test)
  add_executable(${name} ${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE ${warnings})
  target_link_libraries(${name} PRIVATE scralign Threads::Threads)
endforeach()

add_executable(c_api_test c_api_test.c)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_api_test PRIVATE ${warnings} -Wno-missing-field-initializers)
target_link_libraries(c_api_test PRIVATE scralign)
