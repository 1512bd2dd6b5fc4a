# The build that pip runs. It links everything that libvinfer needs into it, and hides those names,
# so that the wheel needs only the C library and cannot meet another FFmpeg in the same process.
set(VINFER_BUNDLE ${PROJECT_BINARY_DIR}/bundle CACHE PATH "Where the wheel's libraries are kept")
find_package(Python REQUIRED COMPONENTS Interpreter)
message(STATUS "Building libavutil, libswscale, expat, libyaml and utf8proc in ${VINFER_BUNDLE}")
execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/python/bundle.py ${VINFER_BUNDLE}
  COMMAND_ERROR_IS_FATAL ANY)

# Under the names that pkg-config gives them in other builds.
function(add_bundled target)
  list(TRANSFORM ARGN REPLACE ".+" "${VINFER_BUNDLE}/lib/lib\\0.a")
  add_library(PkgConfig::${target} INTERFACE IMPORTED)
  target_link_libraries(PkgConfig::${target} INTERFACE ${ARGN})
endfunction()
add_bundled(AVUTIL avutil)
add_bundled(SWSCALE swscale avutil)
add_bundled(EXPAT expat)
add_bundled(LABELS utf8proc yaml)
include_directories(SYSTEM ${VINFER_BUNDLE}/include)
add_link_options(LINKER:--exclude-libs,ALL LINKER:-Bsymbolic LINKER:--gc-sections)

# The runtimes come from Python's packages, of which these two have a library with a C interface.
set(ONNXRUNTIME_INCLUDE ${PROJECT_SOURCE_DIR}/modules/onnx/declarations)
set(ONNXRUNTIME_LIBRARY libonnxruntime.so)
set(TENSORFLOW_INCLUDE OFF)
set(TORCH_INCLUDE OFF)

include_directories(common)
add_subdirectory(src)
add_subdirectory(modules)

# A wheel holds no links. And with no version in its name, no plug-in mistakes it for its own.
set_property(TARGET vinfer PROPERTY VERSION)
set_property(TARGET vinfer PROPERTY SOVERSION)
install(TARGETS vinfer)
install(DIRECTORY ${VINFER_BUNDLE}/licenses/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
