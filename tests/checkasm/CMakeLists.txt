# Also a project of its own, with the engine alone, for tools/test-kernels.
cmake_minimum_required(VERSION 3.21)
file(GLOB sources CONFIGURE_DEPENDS *.c)

if(TARGET vinfer_internal)
  add_executable(checkasm ${sources})
  target_link_libraries(checkasm PRIVATE vinfer_internal)
  return()
endif()

project(checkasm LANGUAGES C)
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(engine ${root}/src/execute/cpu)
include(${engine}/kernels/kernels.cmake)
if(EMULATE_AVX512)
  list(FILTER kernel_sources EXCLUDE REGEX "/(kernels|avx2)\\.c$")
  list(APPEND kernel_sources emulated/kernels.c)
  set_source_files_properties(${kernels}/avx512/avx512.c ${kernels}/avx512/avx512_vnni.c PROPERTIES
    COMPILE_OPTIONS "-Wno-psabi;-Wno-maybe-uninitialized;-isystem;${CMAKE_CURRENT_SOURCE_DIR}/emulated")
endif()
file(GLOB engine_sources CONFIGURE_DEPENDS ${engine}/program.c ${engine}/plan/*.c
  ${engine}/precision/*.c ${engine}/rewrite/*.c ${engine}/run/*.c ${root}/src/model/graph/*.c)
add_executable(checkasm ${sources} ${kernel_sources} ${engine_sources}
  ${root}/src/base/error.c)
set_target_properties(checkasm PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
target_include_directories(checkasm PRIVATE ${root}/src ${root}/include ${root}/common)
target_compile_definitions(checkasm PRIVATE _GNU_SOURCE)
target_compile_options(checkasm PRIVATE -std=c11 -O2 -Wall -Wextra -Werror)
target_link_libraries(checkasm PRIVATE -pthread m)
