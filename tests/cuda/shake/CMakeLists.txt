if(NOT TARGET cuda_allreduce)
  return()
endif()
uma_cuda_mpi_program(cuda_shaken shaken.cu uma_headers)
set_target_properties(cuda_shaken PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

uma_test(cuda_shake_test uma_test_support)
target_compile_definitions(cuda_shake_test PRIVATE UMA_MPIEXEC="${MPIEXEC_EXECUTABLE}")
add_dependencies(cuda_shake_test cuda_shaken cuda_allreduce cuda_kv_cache cuda_mixture_of_experts nvshmem_experts)
