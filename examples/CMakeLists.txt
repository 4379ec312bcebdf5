# Each example checks its own results, so each is a test too.
function(uma_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE uma ${ARGN})
  add_dependencies(${name} uma_runtime)
endfunction()

uma_example(hello hello.c)
uma_example(kv_cache kv_cache.cc)
uma_example(mixture_of_experts mixture_of_experts.cc)
uma_example(multicast_allreduce multicast_allreduce.c)
uma_example(shmem_histogram shmem_histogram.c uma_shmem)
uma_example(stencil stencil.cc)
uma_example(survivor survivor.c)
uma_example(tiered_kv_cache tiered_kv_cache.cc)

if(MPI_C_FOUND)
  uma_example(alltoall alltoall.c MPI::MPI_C)
  # It is plain MPI, and links nothing of UMA.
  add_executable(mpi_stencil mpi_stencil.c)
  target_link_libraries(mpi_stencil PRIVATE MPI::MPI_C)
endif()

if(UMA_BUILD_TESTS)
  function(uma_example_test name)
    add_test(NAME example.${name} COMMAND uma_cli run --deadline 120 ${ARGN})
    set_tests_properties(example.${name} PROPERTIES TIMEOUT 180)
  endfunction()

  set(rack --nodes 4 --gpus-per-node 2)
  foreach(name hello kv_cache mixture_of_experts multicast_allreduce shmem_histogram stencil)
    uma_example_test(${name} ${rack} --medium tcp -n 8 -- $<TARGET_FILE:${name}>)
    uma_example_test(${name}.one_node --topology dgx-h100 -n 3 -- $<TARGET_FILE:${name}>)
  endforeach()
  uma_example_test(tiered_kv_cache --nodes 2 --hbm 4MiB --host-memory 4MiB --pool 8MiB --spill 16MiB
                   -n 2 -- $<TARGET_FILE:tiered_kv_cache>)
  if(MPI_C_FOUND)
    uma_example_test(alltoall ${rack} -- ${MPIEXEC_EXECUTABLE} -n 8 $<TARGET_FILE:alltoall>)
    uma_example_test(mpi_stencil ${rack} --mpi=shared -- ${MPIEXEC_EXECUTABLE} -n 8
                     $<TARGET_FILE:mpi_stencil>)
  endif()
endif()

if(MPI_C_FOUND AND UMA_HAVE_CUDA_COMPILER)
  add_subdirectory(cuda)
endif()
