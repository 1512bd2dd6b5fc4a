# The man page and docs/filters.md are made from the option tables, by asking what was built.
add_executable(vinfer_reference reference.c)
target_link_libraries(vinfer_reference PRIVATE vinfer)
set_target_properties(vinfer_reference PROPERTIES
  OUTPUT_NAME reference RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/vinfer.1
  COMMAND ${here}/man-page $<TARGET_FILE:vinfer_cli> $<TARGET_FILE:vinfer_reference>
    ${PROJECT_VERSION} > ${PROJECT_BINARY_DIR}/vinfer.1
  DEPENDS vinfer_cli vinfer_reference man-page words.sh VERBATIM)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/filters.md
  COMMAND vinfer_reference markdown | cat ${here}/filters.md - > ${PROJECT_BINARY_DIR}/filters.md
  DEPENDS vinfer_reference vinfer filters.md VERBATIM)
if(NOT CMAKE_CROSSCOMPILING)
  set(by_default ALL)
endif()
add_custom_target(vinfer_manual ${by_default}
  DEPENDS ${PROJECT_BINARY_DIR}/vinfer.1 ${PROJECT_BINARY_DIR}/filters.md)

add_custom_target(vinfer_docs
  COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_BINARY_DIR}/filters.md ${PROJECT_SOURCE_DIR}/docs
  VERBATIM)
add_dependencies(vinfer_docs vinfer_manual)

file(READ words.sh words)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS words.sh)
configure_file(vinfer.bash.in ${PROJECT_BINARY_DIR}/vinfer.bash @ONLY)
configure_file(vinfer.zsh.in ${PROJECT_BINARY_DIR}/vinfer.zsh @ONLY)
