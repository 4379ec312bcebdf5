uma_library(uma_cuda_kernel uma_ptx uma)
