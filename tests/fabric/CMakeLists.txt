add_subdirectory(simulation)
uma_test(fabric_test uma_simulation uma_node_memory)
target_sources(fabric_test PRIVATE ${PROJECT_SOURCE_DIR}/libuma/vm/page_table.cc)
