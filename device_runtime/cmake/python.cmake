# What a wheel holds of the runtime.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)
include(cmake/atomic.cmake)

file(GLOB binding CONFIGURE_DEPENDS python/*.cpp)
nanobind_add_module(_runtime NB_SUPPRESS_WARNINGS NOMINSIZE ${binding})
target_include_directories(_runtime PRIVATE src)
target_compile_options(_runtime PRIVATE ${warnings})
target_link_libraries(_runtime PRIVATE scralign_objects Threads::Threads ${atomic_library})
install(TARGETS _runtime LIBRARY DESTINATION scralign)
install(FILES swift/Sources/ScralignFaceModel/face68.scrm DESTINATION scralign)
# The service serves the JavaScript module to its pages.
install(DIRECTORY web/ DESTINATION scralign/_web FILES_MATCHING PATTERN *.js PATTERN *.wasm)
