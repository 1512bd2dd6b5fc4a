file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)

# A module does not link its runtime, but loads it on first need: from where it was found here,
# else from the loader's path.
function(add_module name runtime_path)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(vinfer-${name} MODULE ${sources} ${common_sources})
  target_include_directories(vinfer-${name} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(vinfer-${name} PRIVATE RUNTIME_PATH="${runtime_path}")
  target_link_libraries(vinfer-${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  place_module(vinfer-${name})
endfunction()

function(place_module target)
  set_target_properties(${target} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/vinfer)
  add_dependencies(vinfer ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/vinfer)
endfunction()

include(GNUInstallDirs)

# This one needs no header, so it is always built, and works once OpenVINO is installed. Runtime
# packages have only the numbered file.
set(openvino_library "")
foreach(prefix ${CMAKE_PREFIX_PATH} $ENV{INTEL_OPENVINO_DIR} /usr/local /usr)
  file(GLOB found ${prefix}/lib/libopenvino_c.so* ${prefix}/lib/*/libopenvino_c.so*
                  ${prefix}/runtime/lib/*/libopenvino_c.so*)
  if(found AND NOT openvino_library)
    list(GET found 0 openvino_library)
  endif()
endforeach()
add_module(openvino "${openvino_library}")

find_path(ONNXRUNTIME_INCLUDE onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ONNXRUNTIME_LIBRARY onnxruntime)
if(ONNXRUNTIME_INCLUDE AND ONNXRUNTIME_LIBRARY)
  add_module(onnx ${ONNXRUNTIME_LIBRARY})
  target_include_directories(vinfer-onnx SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
endif()

find_path(TENSORFLOW_INCLUDE tensorflow/c/c_api.h)
find_library(TENSORFLOW_LIBRARY tensorflow)
if(TENSORFLOW_INCLUDE AND TENSORFLOW_LIBRARY)
  add_module(tensorflow ${TENSORFLOW_LIBRARY})
  target_sources(vinfer-tensorflow PRIVATE ${PROJECT_SOURCE_DIR}/common/wire.c)
  target_include_directories(vinfer-tensorflow SYSTEM PRIVATE ${TENSORFLOW_INCLUDE})
  set(abseil_release "")
  if(EXISTS ${TENSORFLOW_INCLUDE}/absl/base/options.h)
    file(STRINGS ${TENSORFLOW_INCLUDE}/absl/base/options.h line REGEX "^#define .*NAMESPACE_NAME")
    string(REGEX MATCH "lts_[0-9]+" abseil_release "${line}")
  endif()
  target_compile_definitions(vinfer-tensorflow PRIVATE ABSEIL_RELEASE="${abseil_release}")
endif()

# LibTorch's own CMake package would ask for MKL's and CUDA's toolkits, which the shim never needs.
find_path(TORCH_INCLUDE torch/csrc/jit/serialization/import.h)
find_library(TORCH_LIBRARY torch)
if(TORCH_INCLUDE AND TORCH_LIBRARY)
  include(CheckLanguage)
  check_language(CXX)
endif()
if(TORCH_INCLUDE AND TORCH_LIBRARY AND CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_module(torch torch-shim.so)
  get_filename_component(torch_folder ${TORCH_LIBRARY} DIRECTORY)
  add_library(torch-shim MODULE torch/shim.cpp ${common_sources})
  target_include_directories(torch-shim PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(torch-shim SYSTEM PRIVATE
    ${TORCH_INCLUDE} ${TORCH_INCLUDE}/torch/csrc/api/include)
  # It does no arithmetic, and LibTorch's headers take long to optimise.
  target_compile_options(torch-shim PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0 -g0 -fno-sanitize=all>)
  # No symbol is taken from libtorch, but it is what loads the GPU support.
  target_link_options(torch-shim PRIVATE LINKER:--no-as-needed)
  target_link_directories(torch-shim PRIVATE ${torch_folder})
  target_link_libraries(torch-shim PRIVATE ${TORCH_LIBRARY} torch_cpu c10)
  set_target_properties(torch-shim PROPERTIES
    CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
  place_module(torch-shim)
  add_dependencies(vinfer-torch torch-shim)
endif()
