libuma_layer(pagers libuma_device)
