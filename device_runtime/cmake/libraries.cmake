# The static and shared C libraries, and what lets CMake and pkg-config find them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/atomic.cmake)

add_library(scralign SHARED $<TARGET_OBJECTS:scralign_objects>)
add_library(scralign_static STATIC $<TARGET_OBJECTS:scralign_objects>)
# Functions and the ends of structs are only ever added to, so the ABI keeps its number.
set_target_properties(scralign PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(scralign_static PROPERTIES OUTPUT_NAME scralign)

# A project in C alone does not link C++'s library by itself.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_libraries ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
list(APPEND cxx_libraries ${atomic_library})
target_link_libraries(scralign_static INTERFACE ${cxx_libraries})
target_link_libraries(scralign PRIVATE ${atomic_library})

foreach(library scralign scralign_static)
  add_library(scralign::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

install(TARGETS scralign scralign_static EXPORT scralign-config)
install(DIRECTORY include/ TYPE INCLUDE)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/scralign)
install(EXPORT scralign-config NAMESPACE scralign:: DESTINATION ${cmake_folder})
write_basic_package_version_file(scralign-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/scralign-config-version.cmake DESTINATION ${cmake_folder})

# Its paths are relative to itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH libraries_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM cxx_libraries PREPEND -l)
list(JOIN cxx_libraries " " private_libraries)
configure_file(cmake/scralign.pc.in scralign.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/scralign.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
