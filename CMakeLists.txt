cmake_minimum_required(VERSION 3.21)

file(STRINGS include/vinfer/vinfer.h version_line REGEX "define VINFER_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(vinfer VERSION ${version} LANGUAGES C)

option(VINFER_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(VINFER_WERROR "Treat warnings as errors" OFF)
set(VINFER_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
set(VINFER_RUNTIME "" CACHE PATH "A conda environment to take every library from")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2) # unoptimised, the engine is many times slower
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${VINFER_WERROR}>:-Werror>)
if(VINFER_SANITIZE)
  add_compile_options(-fsanitize=${VINFER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VINFER_SANITIZE})
endif()

if(VINFER_RUNTIME)
  list(PREPEND CMAKE_PREFIX_PATH ${VINFER_RUNTIME})
  list(APPEND CMAKE_BUILD_RPATH ${VINFER_RUNTIME}/lib)
  # RPATH, unlike RUNPATH, holds for indirect dependencies and outranks LD_LIBRARY_PATH. The
  # runtimes do not load once the system's older libstdc++ has.
  add_link_options(LINKER:--disable-new-dtags)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(AVUTIL REQUIRED IMPORTED_TARGET libavutil>=57.28)
pkg_check_modules(SWSCALE REQUIRED IMPORTED_TARGET libswscale)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

add_subdirectory(src)
foreach(part modules cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
if(VINFER_TESTS)
  add_subdirectory(tests)
endif()
