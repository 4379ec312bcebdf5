libuma_layer(interpose libuma_trap)
# A sanitizer's runtime can call the wrappers before it has mapped its shadow memory.
target_compile_options(libuma_interpose PRIVATE -U_FORTIFY_SOURCE -fno-sanitize=all)
