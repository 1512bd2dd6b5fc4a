# Each file of unit/ is a cmocka program; test_unit.py runs them.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
# What cmocka 2 deprecates is all that cmocka 1 has. The second spelling is that of 2.0.1.
add_compile_definitions(CMOCKA_DISABLE_DEPRECATION_WARNINGS CMOCKA_DISABLE_DEPRECTATION_WARNINGS)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE vinfer_internal PkgConfig::CMOCKA)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endforeach()

add_subdirectory(checkasm)
add_subdirectory(vulkan)

add_executable(run_engine networks/run_engine.c)
target_link_libraries(run_engine PRIVATE vinfer_internal)
set_target_properties(run_engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)

add_executable(run_module modules/run_module.c)
target_include_directories(run_module PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(run_module PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(run_module PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)

# Tests reach it through VINFER_MODULE_PATH.
add_library(vinfer-faulty MODULE modules/faulty.c)
target_include_directories(vinfer-faulty PRIVATE ${PROJECT_SOURCE_DIR}/include)
# It is written for ABI 1, and so leaves out the fields that came later.
target_compile_options(vinfer-faulty PRIVATE -Wno-missing-field-initializers)
set_target_properties(vinfer-faulty PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-modules)

add_library(vinfer-slow MODULE modules/slow.c)
target_include_directories(vinfer-slow PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(vinfer-slow PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/slow-module)

add_executable(open_runtime modules/open_runtime.c ../modules/common/runtime.c
  ../modules/common/versioned.c)
target_include_directories(open_runtime PRIVATE ../include ../modules)
target_link_libraries(open_runtime PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(open_runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)

# The module knows it for its runtime by the file's name, and for the driver by the soname.
if(ONNXRUNTIME_INCLUDE AND ONNXRUNTIME_LIBRARY)
  add_library(pretend_nvidia MODULE modules/pretend_nvidia.c)
  target_include_directories(pretend_nvidia SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
  target_compile_definitions(pretend_nvidia PRIVATE RUNTIME_PATH="${ONNXRUNTIME_LIBRARY}")
  target_link_libraries(pretend_nvidia PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(pretend_nvidia PRIVATE LINKER:-soname,libcuda.so.1)
  set_target_properties(pretend_nvidia PROPERTIES OUTPUT_NAME onnxruntime SUFFIX .so.pretend
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-modules)
endif()

if(TARGET gstvinfer)
  pkg_check_modules(GST_DRIVER QUIET IMPORTED_TARGET
    gstreamer-app-1.0 gstreamer-video-1.0 gstreamer-analytics-1.0)
endif()
if(GST_DRIVER_FOUND)
  add_executable(drive_gstreamer bindings/drive_gstreamer.c)
  target_link_libraries(drive_gstreamer PRIVATE PkgConfig::GST_DRIVER)
  set_target_properties(drive_gstreamer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endif()
