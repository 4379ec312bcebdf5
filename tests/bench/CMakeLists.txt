uma_test(bench_test uma_test_support)
add_dependencies(bench_test uma_runtime uma_bench_helpers)

# For scripts/bench-targets.
add_executable(sleeper sleeper.c)
target_link_libraries(sleeper PRIVATE uma)
set_target_properties(sleeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
