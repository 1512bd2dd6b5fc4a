# Builds the examples against an installed vinfer, found through CMAKE_PREFIX_PATH, or against one
# fetched from the git address in VINFER_URL.
cmake_minimum_required(VERSION 3.21)
project(vinfer_examples C)

if(VINFER_URL)
  include(FetchContent)
  FetchContent_Declare(vinfer GIT_REPOSITORY ${VINFER_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(vinfer)
else()
  find_package(vinfer 0.1 REQUIRED)
endif()

# After vinfer, so that this finds the FFmpeg that vinfer uses.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBAV REQUIRED IMPORTED_TARGET libavformat libavcodec libavutil)

add_executable(upscale upscale.c)
target_link_libraries(upscale PRIVATE vinfer::vinfer PkgConfig::LIBAV)

add_executable(images images.c)
target_link_libraries(images PRIVATE vinfer::vinfer)

add_executable(detections detections.c)
target_link_libraries(detections PRIVATE vinfer::vinfer PkgConfig::LIBAV)

add_library(vinfer-kernel MODULE backend.c)
target_link_libraries(vinfer-kernel PRIVATE vinfer::module)
set_target_properties(vinfer-kernel PROPERTIES PREFIX "")
