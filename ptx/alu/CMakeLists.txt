uma_library(uma_ptx_alu uma_ptx_emit)
