# `uma bench` starts programs that live beside the media plug-ins, out of the user's PATH.
set(helpers ${CMAKE_INSTALL_LIBDIR}/uma)
file(RELATIVE_PATH helpers_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/uma)
uma_library(uma_bench uma_cluster)
target_compile_definitions(uma_bench PRIVATE UMA_BENCH_HELPERS="${helpers_from_bin}")

function(uma_bench_helper name)
  target_link_libraries(${name} PRIVATE uma_headers ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" INSTALL_RPATH "$ORIGIN/.."
                        INSTALL_RPATH_USE_LINK_PATH ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helpers}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helpers})
  install(TARGETS ${name} DESTINATION ${helpers})
  add_dependencies(uma_bench_helpers ${name})
endfunction()
add_custom_target(uma_bench_helpers)

file(GLOB sources CONFIGURE_DEPENDS ranks/*.cc)
add_executable(bench-ranks ${sources})
uma_bench_helper(bench-ranks uma uma_media fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_executable(bench-floor floor/main.cc)
uma_bench_helper(bench-floor uma_base)

add_executable(bench-switch switch/main.cc)
uma_bench_helper(bench-switch uma_switch)

# The peers are Open MPI's: another MPI has neither its algorithm settings nor its OpenSHMEM.
find_library(UMA_OSHMEM oshmem HINTS ${MPI_C_INCLUDE_DIRS} PATH_SUFFIXES ../lib)
if(MPI_C_FOUND)
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  check_symbol_exists(OPEN_MPI mpi.h UMA_HAVE_OPEN_MPI)
endif()
if(UMA_HAVE_OPEN_MPI)
  add_library(bench-mpi MODULE peers/mpi.c)
  uma_bench_helper(bench-mpi MPI::MPI_C)
endif()
if(UMA_HAVE_OPEN_MPI AND UMA_OSHMEM)
  add_executable(bench-shmem peers/shmem.c)
  uma_bench_helper(bench-shmem ${UMA_OSHMEM} MPI::MPI_C)
endif()
