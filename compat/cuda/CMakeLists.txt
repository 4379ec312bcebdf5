# The toolkit's headers, and each sub-folder: the compiler driver and the parts of libuma_cuda.
uma_cuda_headers(include)
uma_parts(parts uma_cuda)
