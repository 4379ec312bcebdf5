# libnvshmem: OpenSHMEM's core, on the CUDA runtime. A unique ID works as the built-in NCCL's does.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(uma_nvshmem SHARED ${sources} ../nccl/error.cc ../nccl/rendezvous.cc)
target_link_libraries(uma_nvshmem PRIVATE uma_shmem_core uma_cuda uma_headers ${CMAKE_DL_LIBS})
target_include_directories(uma_nvshmem PRIVATE ../cuda/include)
set_target_properties(uma_nvshmem PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Its handlers for exit and fork, and the state that kernels read, outlast a dlclose.
target_link_options(uma_nvshmem PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                        LINKER:-z,nodelete LINKER:--no-undefined)
uma_cold(uma_nvshmem)
uma_cuda_library(uma_nvshmem)

# The device's half is all in the headers. Builds look for NVSHMEM in lib/, and for CUDA in lib64/.
set(library libuma_nvshmem.so.${PROJECT_VERSION_MAJOR})
foreach(name libnvshmem.so libnvshmem_host.so libnvshmem_device.a)
  uma_cuda_file(lib64/${name} "INPUT(${library})\n")
  uma_cuda_file(lib/${name} "INPUT(../lib64/${library})\n")
endforeach()
set(package lib/cmake/nvshmem)
configure_file(NVSHMEMConfig.cmake.in ${UMA_CUDA_HOME}/${package}/NVSHMEMConfig.cmake @ONLY)
install(FILES ${UMA_CUDA_HOME}/${package}/NVSHMEMConfig.cmake
        DESTINATION ${UMA_CUDA_INSTALL_DIR}/${package})
