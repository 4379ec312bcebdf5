# `uma bench` starts programs that live beside the media plug-ins, out of the user's PATH.
set(helpers ${CMAKE_INSTALL_LIBDIR}/uma)
file(RELATIVE_PATH helpers_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/uma)
uma_library(uma_bench uma_cluster)
target_compile_definitions(uma_bench PRIVATE UMA_BENCH_HELPERS="${helpers_from_bin}")

function(uma_bench_helper name)
  target_link_libraries(${name} PRIVATE uma_headers ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" INSTALL_RPATH "$ORIGIN/.."
                        INSTALL_RPATH_USE_LINK_PATH ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helpers}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${helpers})
  install(TARGETS ${name} DESTINATION ${helpers})
  add_dependencies(uma_bench_helpers ${name})
endfunction()
add_custom_target(uma_bench_helpers)

foreach(folder cuda floor nccl peers ranks switch)
  add_subdirectory(${folder})
endforeach()
