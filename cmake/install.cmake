# `cmake --install`. The component `runtime` is what an acquisition PC needs; `trainer` is the rest.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS annflim annflim_capi EXPORT annflim-targets COMPONENT runtime FILE_SET HEADERS COMPONENT runtime)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/annflim)
install(EXPORT annflim-targets NAMESPACE annflim:: FILE annflim-config.cmake DESTINATION ${package_dir} COMPONENT runtime)
write_basic_package_version_file(annflim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/annflim-config-version.cmake DESTINATION ${package_dir} COMPONENT runtime)
install(FILES README.md LICENSE TYPE DOC COMPONENT runtime)
install(DIRECTORY docs examples TYPE DOC COMPONENT runtime PATTERN __pycache__ EXCLUDE)
install(DIRECTORY configs models DESTINATION ${CMAKE_INSTALL_DATADIR}/annflim COMPONENT runtime)

if(ANNFLIM_TRAINER)
  install(TARGETS annflim-synth annflim-train annflim-validate annflim-export COMPONENT trainer)
endif()
