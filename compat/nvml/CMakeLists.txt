# libnvidia-ml, as a part of libuma_cuda.
uma_cuda_entry_points(uma_nvml uma_cuda_identity uma)
uma_cuda_front(nvidia-ml 1)
uma_cuda_file(lib64/libnvidia-ml.so "INPUT(libuma_cuda.so.0)\n")
uma_cuda_file(lib64/stubs/libnvidia-ml.so "INPUT(../libuma_cuda.so.0)\n")
