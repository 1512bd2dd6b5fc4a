pkg_check_modules(AVMEDIA REQUIRED IMPORTED_TARGET
  libavdevice libavfilter libavformat>=59.27 libavcodec)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(vinfer_cli ${sources})
set_target_properties(vinfer_cli PROPERTIES OUTPUT_NAME vinfer)
target_include_directories(vinfer_cli PRIVATE .)
target_link_libraries(vinfer_cli PRIVATE
  vinfer PkgConfig::AVMEDIA PkgConfig::AVUTIL PkgConfig::SWSCALE PkgConfig::JANSSON
  Threads::Threads m)

# Picture formats that FFmpeg reads or writes only in part. A build may lack any of these: the
# command then names the missing library when it meets a file that needs it.
function(use_picture_library name)
  pkg_check_modules(${name} IMPORTED_TARGET ${ARGN})
  if(${name}_FOUND AND NOT name IN_LIST VINFER_WITHOUT)
    target_link_libraries(vinfer_cli PRIVATE PkgConfig::${name})
    target_compile_definitions(vinfer_cli PRIVATE HAVE_${name})
  else()
    message(WARNING "Building without ${ARGN}")
  endif()
endfunction()

use_picture_library(LIBHEIF libheif>=1.15)
use_picture_library(LIBAVIF libavif>=0.11)
use_picture_library(LIBWEBP libwebpdemux libwebpmux libwebp)
use_picture_library(LIBTIFF libtiff-4>=4.5)
use_picture_library(LIBEXIF libexif)
