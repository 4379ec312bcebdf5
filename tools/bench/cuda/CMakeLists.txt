# Without a CUDA compiler, `uma bench cuda` says that it skips everything.
if(NOT UMA_HAVE_CUDA_COMPILER)
  return()
endif()

add_executable(bench-host host.cc pocl.cc)
target_compile_options(bench-host PRIVATE -O3)
uma_bench_helper(bench-host ${CMAKE_DL_LIBS})

uma_cuda_executable(bench-cuda SOURCES kernels.cu main.cc memory.cc rack.cc OPTIONS -arch=sm_90)
uma_cold(bench-cuda)
uma_bench_helper(bench-cuda)
set_property(TARGET bench-cuda APPEND PROPERTY INSTALL_RPATH "$ORIGIN/cuda/lib64")
