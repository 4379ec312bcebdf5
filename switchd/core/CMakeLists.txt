uma_library(uma_switch uma_fabric uma_topology fmt::fmt)
