add_subdirectory(args)
add_subdirectory(launch)
add_subdirectory(cluster)
add_subdirectory(chaos)
add_subdirectory(bench)
add_subdirectory(symbols)
add_subdirectory(report)
add_subdirectory(watch)
add_subdirectory(check)

uma_library(uma_commands uma_cluster uma_cli_chaos uma_cli_check uma_symbols uma_watch
            ${CMAKE_DL_LIBS})
# The target `uma` is the library.
uma_program(uma_cli uma_commands uma_bench)
set_target_properties(uma_cli PROPERTIES OUTPUT_NAME uma)
target_compile_definitions(uma_cli PRIVATE UMA_VERSION="${PROJECT_VERSION}")
add_dependencies(uma_cli uma_mpi)

# Everything that `uma run` needs.
add_custom_target(uma_runtime)
add_dependencies(uma_runtime uma_cli uma uma_order uma-fabricd uma-switchd uma-node)
