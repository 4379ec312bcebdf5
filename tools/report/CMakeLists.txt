find_path(UMA_MUSTACHE_INCLUDE kainjow/mustache.hpp REQUIRED)
uma_library(uma_report uma_launch uma_symbols uma_text)
target_include_directories(uma_report SYSTEM PRIVATE ${UMA_MUSTACHE_INCLUDE})
