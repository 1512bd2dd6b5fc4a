# Writes the C file that defines builtin_models.h's list, and adds it to `sources`.
set(arrays "")
set(rows "")
macro(embed filter name factor file)
  set(model ${PROJECT_SOURCE_DIR}/train/models/${file}.onnx)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
  file(READ ${model} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${hex}")
  string(MAKE_C_IDENTIFIER ${file} array)
  string(APPEND arrays "static const uint8_t ${array}[] = {\n${bytes}};\n")
  string(APPEND rows
    "{\"${filter}\", \"${name}\", ${factor}, {(uint8_t *)${array}, sizeof ${array}}},\n")
endmacro()

foreach(name standard fast best)
  embed(sr ${name} 2 ${name})
  embed(sr ${name} 3 ${name}-x3)
endforeach()
foreach(name standard fast)
  embed(sr ${name}-v1 2 ${name}-v1) # for the resume folders that were begun with it
endforeach()
embed(restore restore 1 restore)
embed(restore restore 2 restore-x2)

set(text "#include \"filters/builtin_models.h\"\n${arrays}")
string(APPEND text "const BuiltinModel builtin_models[] = {\n${rows}{0}};\n")
file(CONFIGURE OUTPUT builtin_list.c CONTENT "${text}" @ONLY)
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/builtin_list.c)
