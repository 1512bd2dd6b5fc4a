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
