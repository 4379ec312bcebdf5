# The headers that device code uses, tested by running it.
if(NOT UMA_HAVE_CUDA_COMPILER)
  return()
endif()

set(sources intrinsics.cu groups.cu maths.cu small_floats.cu kernel_test.cc maths_test.cc
            small_floats_test.cc)
set(suites Intrinsics Groups Maths SmallFloats)
if(UMA_CCCL)
  list(APPEND sources cccl.cu)
  list(APPEND suites Cccl)
endif()
uma_cuda_executable(cuda_device_test SOURCES ${sources} LIBRARIES uma_headers GTest::gtest_main)
set_target_properties(cuda_device_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(cuda_device_test PRIVATE -O1)
add_dependencies(cuda_device_test uma_runtime)

include(${PROJECT_SOURCE_DIR}/tests/support/RankTests.cmake)
foreach(suite ${suites})
  uma_rank_test(cuda.device.${suite} cuda_device_test RANKS 1 FILTER ${suite}.*)
endforeach()
