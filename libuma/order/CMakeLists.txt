# Preloaded before libuma under --check and --shake, and never linked.
add_library(uma_order MODULE forward.cc openmp.cc order.cc threads.cc)
target_link_libraries(uma_order PRIVATE uma uma_headers ${CMAKE_DL_LIBS})
# It forwards more arguments than most calls have, and runs before a sanitizer is ready.
target_compile_options(uma_order PRIVATE -fno-sanitize=all)
set_target_properties(uma_order PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS uma_order LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
