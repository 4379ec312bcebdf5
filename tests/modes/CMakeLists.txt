include(../support/RankTests.cmake)
uma_rank_program(modes_ranks cached_ranks.cc model_ranks.cc)
uma_test(modes_test uma_test_support uma nlohmann_json::nlohmann_json)
add_dependencies(modes_test uma_runtime)

set(rack --nodes 4 --gpus-per-node 2 --hbm 1GiB)
set(lossy --medium tcp --planes 2 --drop 3% --corrupt 2%)
foreach(trap userfaultfd sigsegv)
  uma_rank_test(cached.${trap} modes_ranks RANKS 4 FILTER "Cached.*"
                OPTIONS --nodes 4 --hbm 1GiB ENV UMA_TRAP=${trap})
  uma_rank_test(cached.${trap}.alone modes_ranks RANKS 1 FILTER "CachedAlone.*" DEADLINE 600
                OPTIONS --nodes 2 --hbm 2GiB ENV UMA_TRAP=${trap})
  foreach(mode direct posted cached)
    uma_rank_test(model.${mode}.${trap} modes_ranks RANKS 8 FILTER "*Model*/${mode}"
                  OPTIONS ${rack} ${lossy} ENV UMA_TRAP=${trap})
  endforeach()
endforeach()
uma_rank_test(model.cached.isolated modes_ranks RANKS 8 FILTER "*Model*/cached"
              OPTIONS ${rack} --isolate-gpus)
uma_rank_test(model.managed.userfaultfd modes_ranks RANKS 8 FILTER "*Model*/managed"
              OPTIONS ${rack} ${lossy} ENV UMA_TRAP=userfaultfd)
# The program's memory does not fit one GPU.
uma_rank_test(model.managed.sigsegv.evicting modes_ranks RANKS 8 FILTER "*Model*/managed"
              OPTIONS --nodes 4 --hbm 1MiB --host-memory 0 --pool 1MiB --spill 4MiB --medium tcp
                      --drop 1% ENV UMA_TRAP=sigsegv)
