include(../../support/RankTests.cmake)
uma_rank_program(collective_ranks collective_ranks.cc interop_ranks.cc multicast_ranks.cc
                 sync_ranks.cc)
target_link_libraries(collective_ranks PRIVATE uma_reduction_reference)
target_compile_options(collective_ranks PRIVATE -O0)

uma_rank_program(seats_ranks seats_ranks.cc)
target_link_libraries(seats_ranks PRIVATE uma_reduction_reference)
target_compile_options(seats_ranks PRIVATE -O0)

set(seats --gpus-per-node 2 --gpu gb200 --hbm 1GiB --pool 8MiB)
uma_rank_test(collective.seats.one_process seats_ranks RANKS 1 OPTIONS --nodes 1 ${seats})
# A process for each node.
add_test(NAME collective.seats.nodes
         COMMAND uma_cli run --nodes 2 ${seats} --deadline 120 -n 2 --
                 sh -c [[UMA_DEVICE=$((2 * UMA_RANK)) exec "$0"]] $<TARGET_FILE:seats_ranks>)
set_tests_properties(collective.seats.nodes PROPERTIES TIMEOUT 180)
uma_rank_test(collective.alone collective_ranks RANKS 1 OPTIONS --nodes 1 --gpus-per-node 1)
uma_rank_test(collective.one_node collective_ranks RANKS 3 OPTIONS --nodes 1 --gpus-per-node 3)
uma_rank_test(collective.tcp collective_ranks RANKS 5 ENV UMA_TRAP=sigsegv
              OPTIONS --nodes 3 --gpus-per-node 2 --medium tcp --planes 3)
uma_rank_test(collective.lossy collective_ranks RANKS 3
              OPTIONS --nodes 3 --gpus-per-node 1 --planes 2 --drop 2% --corrupt 2%)
# The ranks wrap round the GPUs, so their order is not the nodes'.
uma_rank_test(collective.wrapped collective_ranks RANKS 7 FILTER "-Multicast.*"
              OPTIONS --nodes 2 --gpus-per-node 2)
# No room for a landing buffer.
uma_rank_test(collective.full_hbm collective_ranks RANKS 3 FILTER "Collective.AllToAll*"
              OPTIONS --nodes 3 --gpus-per-node 1 --hbm 12MiB)
uma_rank_test(collective.nvl72 collective_ranks RANKS 72 OPTIONS --topology nvl72
              FILTER "Collective.EveryReduction*:Collective.Split*:Multicast.EveryReduction*")
