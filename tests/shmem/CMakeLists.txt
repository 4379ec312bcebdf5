include(../support/RankTests.cmake)
uma_rank_program(shmem_ranks access_ranks.cc collective_ranks.cc overlay_ranks.cc generics.c)
target_link_libraries(shmem_ranks PRIVATE uma_shmem uma_headers)
target_compile_options(shmem_ranks PRIVATE -O0)

uma_rank_test(shmem.one shmem_ranks RANKS 1 FILTER "Shmem*")
uma_rank_test(shmem.rack shmem_ranks RANKS 6 OPTIONS --nodes 3 --gpus-per-node 2 --planes 2)
uma_rank_test(shmem.lossy shmem_ranks RANKS 3 FILTER "Shmem*" ENV UMA_TRAP=sigsegv
              OPTIONS --nodes 3 --hbm 256MiB --medium tcp --drop 1%)

add_executable(shmem_scenario scenario.c)
set_target_properties(shmem_scenario PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(shmem_scenario PRIVATE uma_shmem)

uma_test(shmem_test uma_test_support)
add_dependencies(shmem_test uma_runtime shmem_scenario)
if(UMA_SANITIZE)
  set(sanitize " -fsanitize=${UMA_SANITIZE}")
endif()
target_compile_definitions(shmem_test PRIVATE "UMA_TEST_CC=\"${CMAKE_C_COMPILER}${sanitize}\""
                                              "UMA_TEST_CXX=\"${CMAKE_CXX_COMPILER}${sanitize}\"")
