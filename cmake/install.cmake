# One set of rules serves a prefix and the wheel, whose package folder is a prefix too.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mixscout)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mixscout)

install(TARGETS mixscout EXPORT mixscoutTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/ ${PROJECT_BINARY_DIR}/cpp/include/ TYPE INCLUDE)
install(EXPORT mixscoutTargets NAMESPACE mixscout:: DESTINATION ${package_dir})

write_basic_package_version_file(mixscoutConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/mixscoutConfig.cmake ${PROJECT_BINARY_DIR}/mixscoutConfigVersion.cmake
        DESTINATION ${package_dir})
