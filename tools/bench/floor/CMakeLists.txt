add_executable(bench-floor main.cc)
uma_bench_helper(bench-floor uma_base)
