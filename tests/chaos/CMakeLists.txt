# `uma chaos`, what programs see of each fault, and two workloads that must survive them all.
foreach(name bank teamwork actor stuck)
  add_executable(chaos_${name} ${name}.cc)
  set_target_properties(chaos_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(chaos_${name} PRIVATE uma uma_base)
endforeach()
target_link_libraries(chaos_teamwork PRIVATE uma_test_calls)
target_compile_options(chaos_stuck PRIVATE -g)

uma_test(chaos_test uma_test_support uma nlohmann_json::nlohmann_json)
add_dependencies(chaos_test uma_runtime chaos_bank chaos_teamwork chaos_actor chaos_stuck survivor)
