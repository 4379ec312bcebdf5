add_executable(bench-nccl main.cc)
uma_cold(bench-nccl)
uma_bench_helper(bench-nccl uma_nccl uma_cuda uma ${CMAKE_DL_LIBS})
set_property(TARGET bench-nccl APPEND PROPERTY INSTALL_RPATH "$ORIGIN/cuda/lib64")
