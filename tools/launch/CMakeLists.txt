uma_library(uma_launch uma_control uma_topology uma_log uma_symbols uma_text uma_waits)

# The build tree and every installation have the same layout, wherever they are moved to.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(installation.cc PROPERTIES COMPILE_DEFINITIONS
  "UMA_LIBRARY=\"${bin_to_lib}/libuma.so.${PROJECT_VERSION_MAJOR}\";UMA_MPI_LIBRARY=\"${bin_to_lib}/libuma_mpi.so.${PROJECT_VERSION_MAJOR}\"")
