uma_library(uma_ptx_syntax fmt::fmt)
