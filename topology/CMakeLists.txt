uma_library(uma_topology uma_base fmt::fmt nlohmann_json::nlohmann_json)
find_path(UMA_RAPIDJSON_INCLUDE rapidjson/encodedstream.h REQUIRED)
target_include_directories(uma_topology SYSTEM PRIVATE ${UMA_RAPIDJSON_INCLUDE})
