uma_library(uma_args uma_topology CLI11::CLI11)
# Parsing arguments is not worth the minute that optimizing CLI11 takes.
target_compile_options(uma_args PRIVATE -O0)
