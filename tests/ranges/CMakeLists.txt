# Host memory, pools, ranges of several extents, and private addresses.
include(../support/RankTests.cmake)
uma_rank_program(ranges_ranks ranges_ranks.cc vmm_ranks.cc)
target_compile_options(ranges_ranks PRIVATE -O0)

set(rack --nodes 2 --gpus-per-node 2 --hbm 256MiB --host-memory 64MiB
         --pool 64MiB --pool 64MiB --pool 32MiB)
uma_rank_test(ranges.userfaultfd ranges_ranks RANKS 4 OPTIONS ${rack} ENV UMA_TRAP=userfaultfd)
uma_rank_test(ranges.sigsegv.isolated ranges_ranks RANKS 4
              OPTIONS ${rack} --isolate-gpus --medium tcp --planes 2 --drop 1% ENV UMA_TRAP=sigsegv)

uma_test(pools_test uma_test_support uma nlohmann_json::nlohmann_json)
add_dependencies(pools_test uma_runtime)
