libuma_layer(trap libuma_window)
set_source_files_properties(relay.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
