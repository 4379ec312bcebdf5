# The built-in NCCL. jobs.sh starts the jobs, whose ranks are GoogleTest programs.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(nccl_ranks ${sources})
set_target_properties(nccl_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(nccl_ranks PRIVATE -O0)
target_link_libraries(nccl_ranks PRIVATE uma_nccl uma_cuda uma uma_headers GTest::gtest)
add_dependencies(nccl_ranks uma_runtime)

foreach(case collectives messages communicators strict several_gpus never_asks was_told
             death_while_forming node_lost precedence)
  add_test(NAME nccl.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/jobs.sh ${PROJECT_BINARY_DIR} ${case})
  set_tests_properties(nccl.${case} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
