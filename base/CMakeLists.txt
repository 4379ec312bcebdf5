uma_library(uma_base Threads::Threads)
add_subdirectory(log)
