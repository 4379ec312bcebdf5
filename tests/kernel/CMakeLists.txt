# What the Linux kernel and a debugger do with fabric memory, and freeing it while it is in use.
include(../support/RankTests.cmake)
uma_rank_program(kernel_ranks locks.cc system_calls.cc freeing.cc)
target_compile_options(kernel_ranks PRIVATE -O0)
# Ranks 0 and 1 share a node, and rank 2 has another. TSan leaves this window free.
set(fabric --nodes 2 --gpus-per-node 2 --hbm 256MiB --window 64GiB@0x800000000)
foreach(suite Locks SystemCalls Freeing)
  uma_rank_test(kernel.${suite} kernel_ranks RANKS 3 OPTIONS ${fabric} FILTER "*${suite}*")
endforeach()
uma_rank_test(kernel.sigsegv kernel_ranks RANKS 3 OPTIONS ${fabric} ENV UMA_TRAP=sigsegv
              FILTER "*SystemCalls*:*PageTables*")

if(NOT UMA_SANITIZE)
  add_executable(kernel_debugged debugged.c)
  set_target_properties(kernel_debugged PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_options(kernel_debugged PRIVATE -O0 -g)
  target_link_libraries(kernel_debugged PRIVATE uma)
  uma_test(kernel_test uma_test_support)
  add_dependencies(kernel_test kernel_debugged uma_runtime)
endif()
