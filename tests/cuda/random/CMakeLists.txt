# Seeded random kernels, against the same C++ on the host.
if(NOT UMA_HAVE_CUDA_COMPILER)
  return()
endif()

set(UMA_RANDOM_KERNELS 24 CACHE STRING "How many random kernels the tests compare with the host")
set(functions ${CMAKE_CURRENT_BINARY_DIR}/functions.cu)
add_custom_command(OUTPUT ${functions} DEPENDS generate.py
                   COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${functions} 1 ${UMA_RANDOM_KERNELS})
uma_cuda_executable(cuda_random_test SOURCES ${functions} random_test.cc OPTIONS -fmad=false -w
                    LIBRARIES uma_headers GTest::gtest_main)
set_target_properties(cuda_random_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(cuda_random_test PRIVATE -O0)
add_dependencies(cuda_random_test uma_runtime)

include(${PROJECT_SOURCE_DIR}/tests/support/RankTests.cmake)
uma_rank_test(cuda.random cuda_random_test RANKS 1)
