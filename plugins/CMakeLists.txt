# Each plug-in is built where its host's headers are found.
add_custom_target(vinfer_plugins)

function(add_plugin target folder)
  cmake_parse_arguments(PARSE_ARGV 2 plugin "" "SOURCES" "LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${plugin_SOURCES}/*.c)
  add_library(${target} MODULE ${sources})
  target_link_libraries(${target} PRIVATE vinfer m ${plugin_LIBRARIES})
  # A host may unload a plug-in, but the runtimes' threads and the library's modules stay.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}
    INSTALL_RPATH "$ORIGIN/..;${CMAKE_BUILD_RPATH}")
  add_dependencies(vinfer_plugins ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
endfunction()

# It calls VapourSynth through a table of functions, and so links nothing of it.
find_path(VAPOURSYNTH_INCLUDE VapourSynth4.h PATH_SUFFIXES vapoursynth)
if(VAPOURSYNTH_INCLUDE)
  add_plugin(vsvinfer vapoursynth SOURCES vapoursynth)
  target_include_directories(vsvinfer SYSTEM PRIVATE ${VAPOURSYNTH_INCLUDE})
  install(FILES vapoursynth/mpv.vpy DESTINATION ${CMAKE_INSTALL_DATADIR}/vinfer)
else()
  message(NOTICE "The VapourSynth plug-in is left out: VapourSynth4.h was not found")
endif()

pkg_check_modules(GSTREAMER QUIET IMPORTED_TARGET gstreamer-video-1.0>=1.20)
if(GSTREAMER_FOUND)
  add_plugin(gstvinfer gstreamer-1.0 SOURCES gstreamer LIBRARIES PkgConfig::GSTREAMER)
  pkg_check_modules(GST_ANALYTICS QUIET IMPORTED_TARGET gstreamer-analytics-1.0)
  if(GST_ANALYTICS_FOUND)
    target_link_libraries(gstvinfer PRIVATE PkgConfig::GST_ANALYTICS)
    target_compile_definitions(gstvinfer PRIVATE HAVE_ANALYTICS)
  endif()
else()
  message(NOTICE "The GStreamer element is left out: gstreamer-video-1.0 was not found")
endif()
