# A module does not link its runtime, but loads it on first need: from where it was found here,
# else from the loader's path.
function(add_module name runtime_path)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(vinfer-${name} MODULE ${sources} common/runtime.c)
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
