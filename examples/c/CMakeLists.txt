# Builds by itself against an installed annflim: cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_IT_IS
cmake_minimum_required(VERSION 3.16)
project(annflim-example LANGUAGES C)
if(NOT TARGET annflim::annflim)
  find_package(annflim REQUIRED)
endif()

add_executable(fit-buffer fit_buffer.c)
target_link_libraries(fit-buffer PRIVATE annflim::annflim $<$<BOOL:${UNIX}>:m>)
