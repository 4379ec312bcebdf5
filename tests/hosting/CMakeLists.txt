# What programs do to descriptors, threads, signals and timers while libuma is inside them.
if(UMA_SANITIZE MATCHES thread)
  return()  # ThreadSanitizer loses track of C11's and libc's threads, and of cancelled frames
endif()
uma_test(hosting_test uma_test_support uma)
add_executable(hosting_main_exits main_exits.c)
target_link_libraries(hosting_main_exits PRIVATE uma)
set_target_properties(hosting_main_exits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(hosting_test uma_runtime hosting_main_exits)
