# Plain CUDA and MPI. Each example checks its own results, so each is a test too.
foreach(name allreduce kv_cache mixture_of_experts)
  uma_cuda_executable(cuda_${name} SOURCES ${name}.cu OPTIONS -arch=sm_90
                      LIBRARIES MPI::MPI_C)
  target_compile_definitions(cuda_${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  add_dependencies(cuda_${name} uma_runtime)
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
