uma_library(uma_net_link uma_link uma_media)
