uma_library(uma_scenario uma_launch uma_chaos)
