uma_library(uma_media uma_loop ${CMAKE_DL_LIBS})

set(plugins ${CMAKE_INSTALL_LIBDIR}/uma)
file(RELATIVE_PATH plugins_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/uma)
set_source_files_properties(plugin_loader.cc PROPERTIES
                            COMPILE_DEFINITIONS "UMA_PLUGINS_FROM_BIN=\"${plugins_from_bin}\"")

# uma_medium(NAME MODULE...): the plug-in in folder NAME, if pkg-config finds the modules.
function(uma_medium name)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
  if(NOT ${name}_FOUND)
    message(STATUS "The ${name} medium is left out; it needs: ${ARGN}")
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(uma_${name} MODULE ${sources})
  target_link_libraries(uma_${name} PRIVATE uma_base PkgConfig::${name})
  target_link_options(uma_${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(uma_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${plugins})
  add_dependencies(uma_media uma_${name})
  install(TARGETS uma_${name} DESTINATION ${plugins})
endfunction()

uma_medium(verbs libibverbs librdmacm)
uma_medium(ucx ucx>=1.12)
