# libuma_mpi, which suits any MPI, and a plug-in for each family of MPI libraries that is installed.
add_library(uma_mpi SHARED front/bind.cc front/entries.cc front/library.cc)
target_link_libraries(uma_mpi PRIVATE uma_headers ${CMAKE_DL_LIBS})
set_target_properties(uma_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
file(CONFIGURE OUTPUT front.map CONTENT "{ global: MPI_*; MPIX_*; local: *; };\n")
file(CONFIGURE OUTPUT plugin.map CONTENT "{ global: uma_mpi_find_1; local: *; };\n")
target_link_options(uma_mpi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/front.map
                                    LINKER:--no-undefined)
install(TARGETS uma_mpi)
configure_file(uma-mpi.pc.in uma-mpi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/uma-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# `uma run` loads this into any job that may start an MPI, with or without libuma_mpi.
add_library(uma_hosts SHARED front/hosts.cc front/library.cc)
target_link_libraries(uma_hosts PRIVATE uma uma_headers ${CMAKE_DL_LIBS})
target_link_options(uma_hosts PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/front.map
                                      LINKER:--no-undefined)
install(TARGETS uma_hosts)

# The MPI that CMake found stands for its family, and pkg-config may know the other.
if(MPI_C_FOUND)
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  check_symbol_exists(OPEN_MPI mpi.h UMA_HAVE_OPEN_MPI)
  check_symbol_exists(MPICH_NAME mpi.h UMA_HAVE_MPICH)
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()

# It gives the targets uma_FAMILY_library and uma_mpi_FAMILY, if that family is there.
function(uma_mpi_plugin family is_default package)
  if(is_default)
    set(library MPI::MPI_C)
    set(includes ${MPI_C_INCLUDE_DIRS})
  else()
    pkg_check_modules(${family} QUIET IMPORTED_TARGET GLOBAL ${package})
    if(NOT ${family}_FOUND)
      message(STATUS "No ${family} headers: libuma_mpi will not serve its programs")
      return()
    endif()
    set(library PkgConfig::${family})
    set(includes ${${family}_INCLUDE_DIRS})
  endif()
  add_library(uma_${family}_headers INTERFACE)
  target_include_directories(uma_${family}_headers SYSTEM INTERFACE ${includes})
  target_compile_definitions(uma_${family}_headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  add_library(uma_${family}_library INTERFACE)
  target_link_libraries(uma_${family}_library INTERFACE uma_${family}_headers ${library})

  # It links no MPI library, so it serves every one that has the family's interface.
  file(GLOB sources CONFIGURE_DEPENDS layer/*.cc)
  set(plugin uma_mpi_${family})
  add_library(${plugin} MODULE ${sources})
  target_link_libraries(${plugin} PRIVATE uma uma_headers uma_${family}_headers ${CMAKE_DL_LIBS})
  target_link_options(${plugin} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/plugin.map)
  set_target_properties(${plugin} PROPERTIES PREFIX "" OUTPUT_NAME mpi-${family}
                        INSTALL_RPATH "$ORIGIN/.."
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/uma)
  install(TARGETS ${plugin} DESTINATION ${CMAKE_INSTALL_LIBDIR}/uma)
  add_dependencies(uma_mpi ${plugin})
endfunction()

uma_mpi_plugin(openmpi "${UMA_HAVE_OPEN_MPI}" ompi-c)
uma_mpi_plugin(mpich "${UMA_HAVE_MPICH}" mpich)
