libuma_layer(device libuma_vm)
