# What `cmake --install` and `cpack` lay out. Every path is relative, so the result can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS vinfer vinfer_module EXPORT vinfer
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/vinfer TYPE INCLUDE)
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/vinfer)
install(FILES LICENSE DESTINATION ${doc_folder} RENAME copyright)
install(DIRECTORY docs examples DESTINATION ${doc_folder})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vinfer)
string(REGEX MATCH "^[0-9]+" avutil_major ${AVUTIL_VERSION})
configure_file(cmake/vinferConfig.cmake.in vinferConfig.cmake @ONLY)
write_basic_package_version_file(vinferConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT vinfer NAMESPACE vinfer:: FILE vinferTargets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/vinferConfig.cmake
  ${PROJECT_BINARY_DIR}/vinferConfigVersion.cmake DESTINATION ${package_folder})

set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_prefix /${pc_folder} /)
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
if(VINFER_RUNTIME)
  # pkg-config would find the system's FFmpeg, whose AVFrame differs. These flags come before its.
  set(pc_cflags " -I${VINFER_RUNTIME}/include")
  set(pc_libs " -L${VINFER_RUNTIME}/lib -lavutil -Wl,-rpath,\${libdir}:${VINFER_RUNTIME}/lib")
else()
  set(pc_requires "libavutil >= ${avutil_major}")
endif()
configure_file(cmake/vinfer.pc.in vinfer.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vinfer.pc DESTINATION ${pc_folder})

if(VINFER_COMMAND)
  install(TARGETS vinfer_cli)
  install(FILES ${PROJECT_BINARY_DIR}/vinfer.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
  install(FILES ${PROJECT_BINARY_DIR}/vinfer.bash RENAME vinfer
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  else()
    set(zsh_folder site-functions)
  endif()
  install(FILES ${PROJECT_BINARY_DIR}/vinfer.zsh RENAME _vinfer
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${zsh_folder})
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The vinfer project")
set(CPACK_PACKAGE_DESCRIPTION
  "The vinfer command, libvinfer and its headers: upscaling, restoration, detection and\nclassification with FFmpeg's five DNN filters.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcurl4) # opened to fetch models, so not seen as linked
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libavutil-dev, ffmpeg")
include(CPack)
