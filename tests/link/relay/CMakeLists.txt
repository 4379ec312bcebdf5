# Real daemons, with a relay between them. It is a program of its own because it changes namespaces.
if(NOT TARGET uma)
  return()
endif()
add_executable(relay_guest guest.c)
set_target_properties(relay_guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(relay_guest PRIVATE uma uma_headers)

uma_test(relay_test uma_test_support)
target_sources(relay_test PRIVATE islands.cc relay.cc)
add_dependencies(relay_test relay_guest)
