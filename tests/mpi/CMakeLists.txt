# libuma_mpi under each MPI that is installed. jobs.sh starts the jobs and reads their summaries.
function(mpi_tests family launcher)
  foreach(case ${ARGN})
    add_test(NAME mpi.${family}.${case}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/jobs.sh ${PROJECT_BINARY_DIR} ${case} ${family} ${launcher})
    set_tests_properties(mpi.${family}.${case} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

function(mpi_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_options(${name} PRIVATE -O0)
  add_dependencies(${name} uma_runtime uma_mpi)
endfunction()

foreach(family openmpi mpich)
  if(NOT TARGET uma_${family}_library)
    continue()
  endif()
  mpi_program(mpi_ranks_${family} collective_ranks.cc communicator_ranks.cc message_ranks.cc
              support.cc window_ranks.cc)
  target_link_libraries(mpi_ranks_${family} PRIVATE uma uma_headers uma_${family}_library
                                                    GTest::gtest ${CMAKE_DL_LIBS})
  mpi_program(linked_stencil_${family} ${PROJECT_SOURCE_DIR}/examples/mpi_stencil.c)
  target_link_libraries(linked_stencil_${family} PRIVATE uma_mpi uma_${family}_library)
  mpi_program(mpi_cuda_${family} cuda_ranks.c)
  add_library(mpi_cuda_module_${family} MODULE cuda_ranks.c)
  set_target_properties(mpi_cuda_module_${family} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  foreach(target mpi_cuda_${family} mpi_cuda_module_${family})
    target_include_directories(${target} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/compat/cuda/include)
    # As nvcc links it: MPI comes before CUDA.
    target_link_libraries(${target} PRIVATE uma_${family}_library uma_cuda)
  endforeach()
  mpi_program(mpi_load_late_${family} load_late.c)
  target_link_libraries(mpi_load_late_${family} PRIVATE uma_${family}_library ${CMAKE_DL_LIBS})

  find_program(UMA_${family}_LAUNCHER NAMES mpiexec.${family} mpiexec)
  mpi_tests(${family} ${UMA_${family}_LAUNCHER} offloaded by_library windows full_table linked
            cuda)
endforeach()

# Debian builds hpcc and mpi4py with Open MPI.
if(TARGET uma_openmpi_library)
  mpi_tests(openmpi ${UMA_openmpi_LAUNCHER} hpcc mpi4py no_route node_lost lock_lost
            bystanders bad_settings)
endif()
