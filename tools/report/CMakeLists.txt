uma_library(uma_report uma_launch uma_symbols)
