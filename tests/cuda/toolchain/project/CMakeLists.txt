# As CMake projects for CUDA are usually written. UMA's own build does not read this file.
cmake_minimum_required(VERSION 3.25)
project(app CXX CUDA)
find_package(CUDAToolkit 12.3 REQUIRED)

add_library(kernels STATIC kernel.cu scale.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "80;90")
target_compile_features(kernels PRIVATE cuda_std_17)
add_executable(app main.cc)
target_link_libraries(app kernels CUDA::cudart CUDA::cuda_driver CUDA::nvml)
