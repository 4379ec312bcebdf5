uma_library(uma_control uma_net_link nlohmann_json::nlohmann_json)
