cmake_minimum_required(VERSION 3.21)

file(STRINGS include/vinfer/vinfer.h version_line REGEX "define VINFER_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(vinfer VERSION ${version} DESCRIPTION "Neural-network filters for video" LANGUAGES C)
include(GNUInstallDirs)

option(VINFER_COMMAND "Build the vinfer command" ${PROJECT_IS_TOP_LEVEL})
option(VINFER_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(VINFER_WERROR "Treat warnings as errors" OFF)
option(VINFER_FUZZ "Build the fuzz targets with libFuzzer and the sanitizers; needs clang" OFF)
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
if(VINFER_FUZZ)
  set(VINFER_SANITIZE address,undefined)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(VINFER_SANITIZE)
  add_compile_options(-fsanitize=${VINFER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VINFER_SANITIZE})
endif()

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})
if(VINFER_RUNTIME)
  list(PREPEND CMAKE_PREFIX_PATH ${VINFER_RUNTIME})
  list(APPEND CMAKE_BUILD_RPATH ${VINFER_RUNTIME}/lib)
  list(APPEND CMAKE_INSTALL_RPATH ${VINFER_RUNTIME}/lib)
  # RPATH, unlike RUNPATH, holds for indirect dependencies and outranks LD_LIBRARY_PATH. The
  # runtimes do not load once the system's older libstdc++ has.
  add_link_options(LINKER:--disable-new-dtags)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(AVUTIL REQUIRED IMPORTED_TARGET libavutil>=57.28)
pkg_check_modules(SWSCALE REQUIRED IMPORTED_TARGET libswscale)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(LABELS REQUIRED IMPORTED_TARGET libutf8proc yaml-0.1)
# The C library has iconv too, but where GNU's is installed beside FFmpeg, its header is found first.
find_library(ICONV iconv HINTS ${AVUTIL_LIBRARY_DIRS})

# What the library, the modules and the command each compile for themselves.
include_directories(common)

add_subdirectory(src)
add_subdirectory(modules)
add_library(vinfer::vinfer ALIAS vinfer)

add_library(vinfer_module INTERFACE)
add_library(vinfer::module ALIAS vinfer_module)
set_target_properties(vinfer_module PROPERTIES EXPORT_NAME module)
target_include_directories(vinfer_module INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

if(VINFER_COMMAND)
  add_subdirectory(cli)
  add_subdirectory(tools/manual)
endif()
if(VINFER_TESTS)
  add_subdirectory(tests)
  add_subdirectory(fuzz)
endif()
include(cmake/install.cmake)
