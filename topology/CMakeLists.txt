uma_library(uma_topology uma_base fmt::fmt nlohmann_json::nlohmann_json)
