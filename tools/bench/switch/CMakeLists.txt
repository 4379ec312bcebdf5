add_executable(bench-switch main.cc)
uma_bench_helper(bench-switch uma_switch)
