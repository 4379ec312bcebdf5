libuma_layer(port libuma_window)
