# A project of its own, built against the installed library.
cmake_minimum_required(VERSION 3.18)
project(track_frames LANGUAGES C)

find_package(scralign 0.2 REQUIRED)

add_compile_options(-Wall -Wextra)
# scralign::scralign is the shared library.
link_libraries(scralign::scralign_static)

add_executable(track_frames track_frames.c spool.c watched_model.c)
add_executable(scralign-protocol protocol.c spool.c)
install(TARGETS track_frames scralign-protocol)
