libuma_layer(window libuma_support)
