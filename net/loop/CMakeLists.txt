uma_library(uma_loop uma_base)
