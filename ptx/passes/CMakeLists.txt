uma_library(uma_ptx_passes)
