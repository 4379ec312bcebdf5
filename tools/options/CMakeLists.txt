uma_library(uma_options uma_args uma_checker uma_watch)
