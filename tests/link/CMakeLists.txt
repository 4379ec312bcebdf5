uma_test(link_test uma_net_link uma_test_support)
add_dependencies(link_test uma_runtime)
add_subdirectory(relay)
