# Writes the C file that defines what builtin_models.h declares, and adds it to `sources`.
set(text "#include \"filters/builtin_models.h\"\n")
foreach(name standard fast)
  set(model ${PROJECT_SOURCE_DIR}/train/models/${name}.onnx)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
  file(READ ${model} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${hex}")
  string(APPEND text "static const uint8_t ${name}[] = {\n${bytes}};\n"
    "const VinferBinary builtin_${name} = {(uint8_t *)${name}, sizeof ${name}};\n")
endforeach()
file(CONFIGURE OUTPUT builtin_models.c CONTENT "${text}" @ONLY)
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/builtin_models.c)
