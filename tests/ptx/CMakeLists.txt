# The PTX engine alone, with no fabric and no compiler.
uma_test(ptx_test uma_ptx)
target_sources(ptx_test PRIVATE gpu.cc ${PROJECT_SOURCE_DIR}/compat/cuda/kernel/combiner.cc)
