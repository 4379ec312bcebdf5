if(NOT TARGET cuda_allreduce)
  return()
endif()
uma_cuda_mpi_program(cuda_watched watched.cu uma_headers)
set_target_properties(cuda_watched PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

uma_test(cuda_seeing_test uma_test_support)
target_compile_definitions(cuda_seeing_test PRIVATE UMA_MPIEXEC="${MPIEXEC_EXECUTABLE}")
add_dependencies(cuda_seeing_test cuda_allreduce cuda_watched)
