# The tests need the conda environment's lavapipe, layers and headers.
if(NOT VINFER_RUNTIME OR NOT VULKAN_HEADERS OR NOT GLSLC)
  return()
endif()

add_executable(compare_executors compare_executors.c)
target_link_libraries(compare_executors PRIVATE vinfer_internal)
set_target_properties(compare_executors PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)

# Tests reach it through VK_LAYER_PATH.
set(layers ${PROJECT_BINARY_DIR}/test-layers)
add_library(faulty_device MODULE faults.c)
target_include_directories(faulty_device PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(faulty_device SYSTEM PRIVATE ${VULKAN_HEADERS})
set_target_properties(faulty_device PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${layers})
configure_file(faults.json ${layers}/faults.json COPYONLY)
