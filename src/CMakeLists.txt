# Built once, for the shared library and for the unit tests, which reach its hidden functions.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/common/*.c)
include(names/builtin_models.cmake)
# These must give the same results for every instruction set, and the compiler vectorises some.
file(GLOB picture_loops picture/loops/*.c)
set_source_files_properties(${picture_loops} picture/changes.c PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=off;-fno-trapping-math")
list(FILTER sources EXCLUDE REGEX "/execute/(cpu/kernels|vulkan)/")
include(execute/cpu/kernels/kernels.cmake)
add_library(vinfer_internal STATIC ${sources} ${kernel_sources})
include(execute/vulkan/vulkan.cmake)
target_include_directories(vinfer_internal PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(vinfer_internal PUBLIC
  PkgConfig::AVUTIL PkgConfig::SWSCALE PkgConfig::EXPAT PkgConfig::LABELS $<$<BOOL:${ICONV}>:${ICONV}>
  Threads::Threads m ${CMAKE_DL_LIBS})

add_library(vinfer SHARED $<TARGET_OBJECTS:vinfer_internal>)
target_include_directories(vinfer PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(vinfer PRIVATE vinfer_internal)
set_target_properties(vinfer PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
