include(../support/RankTests.cmake)
add_subdirectory(protocol)
uma_rank_program(managed_ranks managed_ranks.cc)
uma_test(managed_test uma_test_support uma nlohmann_json::nlohmann_json)
add_dependencies(managed_test uma_runtime)

set(rack --nodes 4 --hbm 256MiB)
uma_rank_test(managed.userfaultfd managed_ranks RANKS 4 FILTER "Managed.*" OPTIONS ${rack}
              ENV UMA_TRAP=userfaultfd)
uma_rank_test(managed.sigsegv.lossy managed_ranks RANKS 4 FILTER "Managed.*"
              OPTIONS ${rack} --medium tcp --planes 2 --drop 2% --corrupt 1% ENV UMA_TRAP=sigsegv)
uma_rank_test(managed.isolated managed_ranks RANKS 4 FILTER "Managed.*"
              OPTIONS --nodes 2 --gpus-per-node 2 --hbm 256MiB --isolate-gpus)
uma_rank_test(managed.many managed_ranks RANKS 1 FILTER "ManagedAlone.*" OPTIONS --nodes 2)
