libuma_layer(vm libuma_port)
