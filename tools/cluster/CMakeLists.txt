uma_library(uma_cluster uma_launch)
