uma_library(uma_chaos uma_control)
