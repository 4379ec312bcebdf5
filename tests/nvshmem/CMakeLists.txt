# NVSHMEM, from hosts, streams and kernels.
if(NOT UMA_HAVE_CUDA_COMPILER)
  return()
endif()

function(nvshmem_program name)
  uma_cuda_executable(${name} ${ARGN} LIBRARIES uma_nvshmem uma_headers)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_dependencies(${name} uma_runtime)
endfunction()

function(nvshmem_job name)
  add_test(NAME nvshmem.${name} COMMAND uma_cli run --deadline 120 ${ARGN})
  set_tests_properties(nvshmem.${name} PROPERTIES TIMEOUT 180)
endfunction()

nvshmem_program(nvshmem_ranks SOURCES access_ranks.cu collective_ranks.cu OPTIONS -arch=sm_90 -lineinfo)
set(ranks $<TARGET_FILE:nvshmem_ranks>)
nvshmem_job(one --nodes 1 --gpus-per-node 1 -n 1 -- ${ranks})
nvshmem_job(rack --nodes 3 --gpus-per-node 2 --planes 2 -n 6 -- ${ranks})
nvshmem_job(shared_gpus --nodes 2 --gpus-per-node 2 --medium tcp --drop 1% -n 4 -- ${ranks} share)

nvshmem_program(nvshmem_scenario SOURCES scenario.cu ring.cu OPTIONS -arch=sm_90 -rdc=true)
uma_test(nvshmem_test uma_test_support)
add_dependencies(nvshmem_test nvshmem_scenario)

foreach(family openmpi mpich)
  if(TARGET uma_${family}_library)
    nvshmem_program(nvshmem_with_${family} SOURCES with_mpi.c)
    target_link_libraries(nvshmem_with_${family} PRIVATE uma_${family}_library)
    find_program(UMA_${family}_LAUNCHER NAMES mpiexec.${family} mpiexec)
    nvshmem_job(${family} --nodes 2 --gpus-per-node 2 -- ${UMA_${family}_LAUNCHER} -n 4
                $<TARGET_FILE:nvshmem_with_${family}>)
  endif()
endforeach()

# What it builds has no sanitizer, so it cannot load a library that has one.
if(NOT UMA_SANITIZE)
  add_test(NAME nvshmem.builds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/builds.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(nvshmem.builds PROPERTIES TIMEOUT 180)
endif()
