uma_library(uma_waits uma_control)
uma_cold(uma_waits)
