# The calls of libuma_cuda. Most kernels are PTX text, so that they need no compiler for CUDA.
include(../../support/RankTests.cmake)
file(GLOB sources CONFIGURE_DEPENDS *_ranks.cc)
uma_rank_program(cuda_api_ranks fixture.cc ${sources})
target_link_libraries(cuda_api_ranks PRIVATE uma_cuda ${CMAKE_DL_LIBS})
target_compile_options(cuda_api_ranks PRIVATE -O0)
add_dependencies(cuda_api_ranks uma_cuda_fronts)

foreach(suite Devices Streams Graphs Memory Kernels)
  uma_rank_test(cuda.api.${suite} cuda_api_ranks RANKS 1 FILTER ${suite}.*
                OPTIONS --nodes 1 --gpus-per-node 2 --hbm 256MiB)
endforeach()
foreach(medium shm tcp)
  uma_rank_test(cuda.api.Sharing.${medium} cuda_api_ranks RANKS 4 FILTER Sharing.*
                OPTIONS --nodes 2 --gpus-per-node 2 --gpu gb200 --hbm 256MiB --medium ${medium})
endforeach()

uma_test(cuda_job_test uma_test_support)
add_dependencies(cuda_job_test cuda_api_ranks)

if(UMA_HAVE_CUDA_COMPILER)
  uma_cuda_executable(cuda_variables SOURCES variables.cu)
  set_target_properties(cuda_variables PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  uma_rank_test(cuda.api.Variables cuda_variables RANKS 1 OPTIONS --nodes 1 --gpus-per-node 2)
endif()
