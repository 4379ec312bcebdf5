# Installs libuma beside the programs, and packs a .deb and a tarball. Every installed file finds
# the others by relative paths, so an installation can be moved.
if(NOT TARGET uma)
  return()
endif()
include(CMakePackageConfigHelpers)

install(TARGETS uma)
install(DIRECTORY libuma/include/ TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/uma)
configure_package_config_file(cmake/umaConfig.cmake.in umaConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(umaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/umaConfig.cmake ${PROJECT_BINARY_DIR}/umaConfigVersion.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/uma.pc.in uma.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/uma.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME uma-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The UMA project")
set(CPACK_PACKAGE_DESCRIPTION
    "Programs get real pointers into every emulated GPU's memory, and each\nremote access is a packet through a switch.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/CPackOptions.cmake)
include(CPack)
