uma_library(uma_daemon uma_chaos uma_topology uma_log)
target_link_libraries(uma_daemon PRIVATE CLI11::CLI11)
target_compile_definitions(uma_daemon PRIVATE UMA_VERSION="${PROJECT_VERSION}")
