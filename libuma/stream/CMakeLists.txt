libuma_layer(stream libuma_device)
