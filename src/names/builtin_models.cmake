# Writes the C file that holds the built-in models and the catalogue, and adds it to `sources`.
set(arrays "")
set(rows "")
macro(add_array name path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${hex}")
  string(APPEND arrays "static const uint8_t ${name}[] = {\n${bytes}};\n")
endmacro()

macro(embed filter name factor file)
  string(MAKE_C_IDENTIFIER ${file} array)
  add_array(${array} ${PROJECT_SOURCE_DIR}/train/models/${file}.onnx)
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
add_array(catalogue ${CMAKE_CURRENT_LIST_DIR}/catalogue.yml)

set(text "#include \"names/builtin_models.h\"\n#include \"names/catalogue.h\"\n${arrays}")
string(APPEND text
  "const VinferBinary embedded_catalogue = {(uint8_t *)catalogue, sizeof catalogue};\n")
string(APPEND text "const BuiltinModel builtin_models[] = {\n${rows}{0}};\n")
file(CONFIGURE OUTPUT builtin_list.c CONTENT "${text}" @ONLY)
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/builtin_list.c)
