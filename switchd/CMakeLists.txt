add_subdirectory(core)
add_subdirectory(collective)
uma_library(uma_switchd uma_switchd_collective uma_daemon)
uma_program(uma-switchd uma_switchd)
