# Every folder here with a CMakeLists.txt tests one part of CUDA.
uma_parts(parts uma_cuda_test)
