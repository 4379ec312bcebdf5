uma_library(uma_cli_chaos uma_launch uma_chaos)
