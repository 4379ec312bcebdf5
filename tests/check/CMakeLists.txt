uma_test(check_test uma_test_support uma_check_analysis)

add_executable(check_cases cases.c)
set_target_properties(check_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(check_cases PRIVATE -g)
target_link_libraries(check_cases PRIVATE uma uma_headers)
add_dependencies(check_test check_cases uma_runtime)

add_test(NAME check.gallery COMMAND ${PROJECT_SOURCE_DIR}/scripts/shake-all 2 gallery)
set_tests_properties(check.gallery PROPERTIES ENVIRONMENT "UMA_BUILD=${PROJECT_BINARY_DIR};UMA_MISSES=1"
                                              TIMEOUT 600)

if(MPI_C_FOUND)
  add_executable(check_mpi mpi.c)
  set_target_properties(check_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(check_mpi PRIVATE uma uma_headers MPI::MPI_C)
  add_test(NAME check.mpi_orders_ranks COMMAND uma_cli run --check --shake 1 --deadline 120 --
           ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:check_mpi>)
  set_tests_properties(check.mpi_orders_ranks PROPERTIES TIMEOUT 180)
endif()

# Examples that make many accesses, cut down for scripts/shake-all.
function(uma_small_example source shrink)
  cmake_path(GET source STEM name)
  uma_example(${name}.small ${PROJECT_SOURCE_DIR}/examples/${source} ${ARGN})
  target_compile_definitions(${name}.small PRIVATE SHRINK=${shrink})
  set_target_properties(${name}.small PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY
                                                 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/small)
endfunction()
uma_small_example(kv_cache.cc 128)
uma_small_example(mixture_of_experts.cc 32)
uma_small_example(stencil.cc 16)
if(MPI_C_FOUND)
  uma_small_example(mpi_stencil.c 6 MPI::MPI_C)
endif()
