add_executable(mover mover.cc)
target_link_libraries(mover PRIVATE uma uma_headers)
target_compile_options(mover PRIVATE -O2 -g)
set_target_properties(mover PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

uma_test(seeing_test uma_test_support uma_report)
add_dependencies(seeing_test uma_runtime mover)
