include(../support/RankTests.cmake)
uma_rank_program(memory_ranks access_ranks.cc ordering_ranks.cc sharing_ranks.cc
                 strict_ranks.cc)

set(rack --nodes 4 --gpus-per-node 2 --hbm 256MiB)
set(lossy --drop 5% --corrupt 5%)
foreach(medium shm tcp)
  foreach(trap userfaultfd sigsegv)
    uma_rank_test(ordering.${medium}.${trap} memory_ranks RANKS 8 FILTER "Ordering.*"
                  OPTIONS ${rack} --medium ${medium} ENV UMA_TRAP=${trap})
    uma_rank_test(ordering.${medium}.${trap}.lossy memory_ranks RANKS 8 FILTER "Ordering.*"
                  OPTIONS ${rack} --medium ${medium} ${lossy} ENV UMA_TRAP=${trap})
  endforeach()
endforeach()
set(coherent "Ordering.*:-*Posted*")
uma_rank_test(ordering.managed.userfaultfd memory_ranks RANKS 8 FILTER ${coherent} OPTIONS ${rack}
              ENV UMA_TRAP=userfaultfd UMA_TEST_MANAGED=1)
uma_rank_test(ordering.managed.sigsegv.lossy memory_ranks RANKS 8 FILTER ${coherent}
              OPTIONS ${rack} --medium tcp --drop 1% ENV UMA_TRAP=sigsegv UMA_TEST_MANAGED=1)
uma_rank_test(ordering.planes memory_ranks RANKS 8 FILTER "Ordering.*" OPTIONS ${rack} --planes 3)

set(rest "Access.*:Sharing.*")
uma_rank_test(memory.shm memory_ranks RANKS 8 FILTER ${rest} OPTIONS ${rack})
uma_rank_test(memory.planes.lossy memory_ranks RANKS 8 FILTER ${rest}
              OPTIONS ${rack} --medium tcp --planes 3 ${lossy} ENV UMA_TRAP=sigsegv)
uma_rank_test(memory.isolated memory_ranks RANKS 8 FILTER ${rest} OPTIONS ${rack} --isolate-gpus)
uma_rank_test(memory.many memory_ranks RANKS 1 FILTER "Scale.*" DEADLINE 600
              OPTIONS --nodes 2 --gpus-per-node 2)

uma_rank_test(strict.native memory_ranks RANKS 4 FILTER "Strict.*" OPTIONS ${rack} --strict)
uma_rank_test(strict.isolated memory_ranks RANKS 4 FILTER "Strict.*"
              OPTIONS ${rack} --strict --isolate-gpus ENV UMA_TRAP=sigsegv)
