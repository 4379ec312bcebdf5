find_package(Boost 1.81 CONFIG REQUIRED)
uma_library(uma_loop uma_base)
target_link_libraries(uma_loop PRIVATE Boost::headers)
