# Each file of targets/ is a program: a libFuzzer fuzzer with VINFER_FUZZ, and otherwise one that
# replays the files it is given. NAME.cmake beside NAME.c may add to ${target}.
add_library(fuzz_support OBJECT models.c mutate/mutation.c mutate/protobuf.c mutate/xml.c)
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC vinfer_internal)
if(VINFER_FUZZ)
  target_compile_options(fuzz_support PRIVATE -fno-sanitize=fuzzer-no-link) # its coverage is noise
endif()

file(GLOB sources CONFIGURE_DEPENDS targets/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  set(target fuzz_${name})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_support)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  if(VINFER_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${target} PRIVATE replay.c)
  endif()
  include(targets/${name}.cmake OPTIONAL)
endforeach()
