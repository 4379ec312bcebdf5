libuma_layer(trap libuma_window)
