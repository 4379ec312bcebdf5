# Queues and devices: whose failure a write's is, requests that do not wait, and crowds of threads.
uma_test(queues_test uma_test_support uma uma_node_data)
add_dependencies(queues_test uma_runtime)
