# The commands are in this folder, and only they and options/ know the command line.
foreach(folder args text symbols launch cluster chaos bench report watch check options)
  add_subdirectory(${folder})
endforeach()

uma_library(uma_commands uma_bench uma_cluster uma_options uma_scenario ${CMAKE_DL_LIBS})
# The target `uma` is the library.
uma_program(uma_cli uma_commands)
set_target_properties(uma_cli PROPERTIES OUTPUT_NAME uma)
target_compile_definitions(uma_cli PRIVATE UMA_VERSION="${PROJECT_VERSION}")
add_dependencies(uma_cli uma_mpi)
# The checker's analysis, and the programs that measure, stay optimized.
uma_cold(uma_bench uma_checker uma_cli uma_cluster uma_commands uma_launch uma_options uma_report
         uma_scenario uma_symbols uma_text uma_watch)

# Everything that `uma run` needs.
add_custom_target(uma_runtime)
add_dependencies(uma_runtime uma_cli uma uma_order uma_hosts uma-fabricd uma-switchd uma-node)
