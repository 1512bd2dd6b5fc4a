# Adds the Vulkan executor to vinfer_internal, with its shaders compiled to SPIR-V. Without the
# headers or glslc, absent.c takes its place. Nothing links the loader.
set(vulkan ${CMAKE_CURRENT_LIST_DIR})
find_path(VULKAN_HEADERS vulkan/vulkan_core.h)
find_program(GLSLC glslc)
if(NOT VULKAN_HEADERS OR NOT GLSLC)
  message(STATUS "Vulkan's headers or glslc are missing, so dnn_backend=vulkan is left out")
  target_sources(vinfer_internal PRIVATE ${vulkan}/absent.c ${vulkan}/backend.c)
  return()
endif()

file(GLOB vulkan_sources CONFIGURE_DEPENDS ${vulkan}/*.c)
list(REMOVE_ITEM vulkan_sources ${vulkan}/absent.c)
file(GLOB shaders CONFIGURE_DEPENDS ${vulkan}/shaders/*.comp)
file(GLOB shader_parts CONFIGURE_DEPENDS ${vulkan}/shaders/*.glsl ${vulkan}/shaders/*.h)
set(spirv ${CMAKE_CURRENT_BINARY_DIR}/spirv)
file(MAKE_DIRECTORY ${spirv})

# Cooperative matrices are newer than some distributions' headers and compiler.
file(STRINGS ${VULKAN_HEADERS}/vulkan/vulkan_core.h declared REGEX "VK_KHR_cooperative_matrix 1")
file(WRITE ${spirv}/trial.comp
  "#version 450\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}\n")
execute_process(COMMAND ${GLSLC} --target-env=vulkan1.2 ${spirv}/trial.comp -o ${spirv}/trial.spv
  RESULT_VARIABLE refused ERROR_QUIET)
if(declared AND NOT refused)
  set_property(SOURCE ${vulkan_sources} APPEND PROPERTY COMPILE_DEFINITIONS VINFER_MATRIX_SHADER)
else()
  list(FILTER shaders EXCLUDE REGEX "conv_matrix")
endif()

foreach(shader ${shaders})
  get_filename_component(name ${shader} NAME_WE)
  add_custom_command(OUTPUT ${spirv}/${name}.inc DEPENDS ${shader} ${shader_parts}
    COMMAND ${GLSLC} --target-env=vulkan1.2 -Werror -mfmt=num ${shader} -o ${spirv}/${name}.inc
    COMMENT "Compiling shader ${name}" VERBATIM)
  target_sources(vinfer_internal PRIVATE ${spirv}/${name}.inc)
endforeach()
target_sources(vinfer_internal PRIVATE ${vulkan_sources})
target_include_directories(vinfer_internal PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(vinfer_internal SYSTEM PRIVATE ${VULKAN_HEADERS})
