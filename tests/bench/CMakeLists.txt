uma_test(bench_test uma_test_support)
add_dependencies(bench_test uma_runtime uma_bench_helpers)

# For scripts/bench-targets.
add_executable(sleeper sleeper.c)
add_executable(crowd crowd.cc)
foreach(program sleeper crowd)
  target_link_libraries(${program} PRIVATE uma)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
