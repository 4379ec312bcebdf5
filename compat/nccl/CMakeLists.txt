# The built-in NCCL. Its file has a name of its own, so that it never stands in for a real libnccl.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(uma_nccl SHARED ${sources})
target_link_libraries(uma_nccl PRIVATE uma_cuda uma uma_collective uma_headers ${CMAKE_DL_LIBS})
target_include_directories(uma_nccl PUBLIC ../cuda/include)
target_compile_definitions(uma_nccl PUBLIC UMA_NCCL_BUILT_IN)
set_target_properties(uma_nccl PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: nccl*; local: *; };\n")
# Streams and its own threads may still run its code after a dlclose.
target_link_options(uma_nccl PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map
                                     LINKER:-z,nodelete LINKER:--no-undefined)
uma_cuda_library(uma_nccl)
foreach(name libnccl.so libnccl_static.a)
  uma_cuda_file(lib64/${name} "INPUT(libuma_nccl.so.${PROJECT_VERSION_MAJOR})\n")
endforeach()
