libuma_layer(interpose libuma_trap)
# A sanitizer's runtime can call the wrappers before it has mapped its shadow memory. Unoptimized,
# they would call other folders' checked copies of inline functions.
target_compile_options(libuma_interpose PRIVATE -O2 -U_FORTIFY_SOURCE -fno-sanitize=all)
