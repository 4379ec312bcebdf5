libuma_layer(sync libuma_interpose)
# A sanitizer's runtime can call the wrappers before it has mapped its shadow memory.
target_compile_options(libuma_sync PRIVATE -U_FORTIFY_SOURCE -fno-sanitize=all)
