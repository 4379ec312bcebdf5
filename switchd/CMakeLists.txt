add_library(uma_switch STATIC switch.cc)
target_link_libraries(uma_switch PUBLIC uma_fabric uma_topology fmt::fmt)

uma_parts(parts uma_switchd)
add_library(uma_switchd STATIC daemon.cc ports.cc)
target_link_libraries(uma_switchd PUBLIC uma_switch uma_daemon ${parts})
uma_program(uma-switchd uma_switchd)
