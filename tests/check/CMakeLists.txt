uma_test(check_test uma_test_support uma_checker)

add_executable(check_cases cases.c)
set_target_properties(check_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(check_cases PRIVATE -g)
target_link_libraries(check_cases PRIVATE uma uma_headers)
add_dependencies(check_test check_cases gallery uma_runtime)

# uma_check_pairs(NAME DEPENDENCY...): the program check_NAME, from NAME.c.
function(uma_check_pairs name)
  add_executable(check_${name} ${name}.c)
  set_target_properties(check_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_options(check_${name} PRIVATE -g)
  target_link_libraries(check_${name} PRIVATE uma_headers ${ARGN})
  add_dependencies(check_test check_${name})
endfunction()
uma_check_pairs(agents uma)
uma_check_pairs(shmem uma_shmem)
add_library(check_constructor MODULE constructor.c)
set_target_properties(check_constructor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(check_agents check_constructor)
target_compile_definitions(check_agents PRIVATE CONSTRUCTOR_LIBRARY="$<TARGET_FILE:check_constructor>")
find_package(OpenMP QUIET COMPONENTS C)
foreach(target check_agents check_constructor)
  if(OpenMP_C_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
  else()
    target_compile_options(${target} PRIVATE -Wno-unknown-pragmas)
  endif()
endforeach()
set_source_files_properties(agents_test.cc PROPERTIES COMPILE_DEFINITIONS
                            UMA_HAS_OPENMP=$<IF:$<BOOL:${OpenMP_C_FOUND}>,true,false>)

add_test(NAME check.gallery COMMAND ${PROJECT_SOURCE_DIR}/scripts/shake-all 2 gallery)
set_tests_properties(check.gallery PROPERTIES ENVIRONMENT "UMA_BUILD=${PROJECT_BINARY_DIR};UMA_MISSES=1"
                                              TIMEOUT 600)

if(MPI_C_FOUND)
  add_executable(check_mpi mpi.c)
  set_target_properties(check_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(check_mpi PRIVATE uma uma_headers MPI::MPI_C)
  add_test(NAME check.mpi_orders_ranks COMMAND uma_cli run --check --shake 1 --deadline 120 --
           ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:check_mpi>)
  uma_check_pairs(windows MPI::MPI_C uma)
  set(windows uma_cli run --mpi=shared --check --deadline 120 --
              ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:check_windows>)
  add_test(NAME check.mpi_windows.broken COMMAND ${windows} broken barrier_for_a_sync)
  add_test(NAME check.mpi_windows.fixed COMMAND ${windows} fixed barrier_for_a_sync
                                                flag_in_a_window ordinary_memory put_beside_a_window)
  set_tests_properties(check.mpi_windows.broken PROPERTIES PASS_REGULAR_EXPRESSION "error: .*missing fence")
  set_tests_properties(check.mpi_orders_ranks check.mpi_windows.broken check.mpi_windows.fixed
                       PROPERTIES TIMEOUT 180)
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
