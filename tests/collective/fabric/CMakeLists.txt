add_executable(collective_scenario scenario.cc)
set_target_properties(collective_scenario PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(collective_scenario PRIVATE uma::uma)

add_library(uma_test_calls STATIC calls.cc)
target_link_libraries(uma_test_calls PUBLIC uma_headers)

# It has libuma's layers, but for those that replace libc's functions, linked in.
get_target_property(layers uma LINK_LIBRARIES)
list(REMOVE_ITEM layers libuma_interpose libuma_sync)
add_executable(collective_steps steps.cc ${PROJECT_SOURCE_DIR}/libuma/life_cycle.cc)
set_target_properties(collective_steps PROPERTIES UNITY_BUILD OFF
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(collective_steps PRIVATE uma_test_calls ${layers})
target_link_options(collective_steps PRIVATE LINKER:-z,now)

uma_test(collective_fabric_test uma_test_support nlohmann_json::nlohmann_json)
add_dependencies(collective_fabric_test uma_runtime collective_scenario collective_steps)
