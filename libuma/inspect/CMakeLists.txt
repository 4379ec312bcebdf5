libuma_layer(inspect libuma_device)
