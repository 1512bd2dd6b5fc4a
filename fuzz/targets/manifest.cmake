pkg_check_modules(AVFORMAT REQUIRED IMPORTED_TARGET libavformat)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
set(cli ${PROJECT_SOURCE_DIR}/cli)
target_sources(${target} PRIVATE
  ${cli}/segments/manifest.c ${cli}/segments/digest.c ${cli}/base/signals.c ${cli}/base/message.c)
target_include_directories(${target} PRIVATE ${cli})
target_link_libraries(${target} PRIVATE PkgConfig::AVFORMAT PkgConfig::JANSSON)
