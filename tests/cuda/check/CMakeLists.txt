# Kernels and streams under `uma run --check`.
if(NOT UMA_HAVE_CUDA_COMPILER)
  return()
endif()
uma_cuda_executable(cuda_check_cases SOURCES cases.cc kernels.cu streams.cu OPTIONS -arch=sm_90 -g
                    LIBRARIES uma_headers)
uma_cuda_executable(nvshmem_check_cases SOURCES cases.cc nvshmem.cu OPTIONS -arch=sm_90
                    LIBRARIES uma_nvshmem uma_headers)
set_target_properties(cuda_check_cases nvshmem_check_cases
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

uma_test(cuda_check_test uma_test_support)
add_dependencies(cuda_check_test cuda_check_cases nvshmem_check_cases uma_runtime)
