uma_test(shake_test uma_test_support)
target_sources(shake_test PRIVATE ${PROJECT_SOURCE_DIR}/libuma/inspect/board.cc)

add_executable(shake_ranks ranks.c)
set_target_properties(shake_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(shake_ranks PRIVATE uma uma_headers)
add_dependencies(shake_test shake_ranks uma_runtime)
