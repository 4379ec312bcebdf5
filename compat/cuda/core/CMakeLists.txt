uma_library(uma_cuda_core uma_cuda_kernel uma_cuda_identity uma_base ${CMAKE_DL_LIBS})
target_include_directories(uma_cuda_core SYSTEM PUBLIC ${UMA_CUDA_HOME}/include)
