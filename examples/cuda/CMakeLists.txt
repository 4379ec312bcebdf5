# uma_cuda_mpi_program(NAME SOURCE LIBRARY...): one that uses MPI's C interface.
function(uma_cuda_mpi_program name source)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_folders)
  uma_cuda_executable(${name} SOURCES ${source} OPTIONS -arch=sm_90 ${mpi_folders}
                      LIBRARIES MPI::MPI_C ${ARGN})
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  add_dependencies(${name} uma_runtime)
endfunction()

# Plain CUDA and MPI. Each example checks its own results, so each is a test too.
foreach(name allreduce kv_cache mixture_of_experts)
  uma_cuda_mpi_program(cuda_${name} ${name}.cu)
  if(UMA_BUILD_TESTS)
    uma_example_test(cuda_${name} --nodes 3 --gpus-per-node 2 --medium tcp --
                     ${MPIEXEC_EXECUTABLE} -n 6 $<TARGET_FILE:cuda_${name}>)
  endif()
endforeach()

uma_cuda_executable(nvshmem_experts SOURCES nvshmem_experts.cu OPTIONS -arch=sm_90
                    LIBRARIES uma_nvshmem)
add_dependencies(nvshmem_experts uma_runtime)
if(UMA_BUILD_TESTS)
  uma_example_test(nvshmem_experts --nodes 4 --gpus-per-node 4 -n 16 -- $<TARGET_FILE:nvshmem_experts>)
endif()
