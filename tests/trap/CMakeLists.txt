# The *_cases.cc run twice: on a fake fabric inside one process, and as ranks on a real one.
if(UMA_SANITIZE MATCHES thread)
  return()  # ThreadSanitizer defers signals, and keeps the addresses that these tests use
endif()
find_package(zydis REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_library(trap_cases OBJECT code_cases.cc hazard_cases.cc libc_cases.cc differential.cc forms.cc
                              loops.cc machine.cc memory.cc)
target_link_libraries(trap_cases PUBLIC uma_base GTest::gtest Zydis::Zydis)
set_source_files_properties(loops.cc PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
set_source_files_properties(differential.cc PROPERTIES COMPILE_OPTIONS -fno-builtin)
set_source_files_properties(code_cases.cc hazard_cases.cc libc_cases.cc memory.cc window_test.cc
                            x86_test.cc PROPERTIES COMPILE_OPTIONS "-O0;-fno-builtin")

add_executable(trap_test window_test.cc x86_test.cc fake_fabric.cc)
target_link_libraries(trap_test PRIVATE trap_cases GTest::gtest_main)
add_executable(trap_benchmark EXCLUDE_FROM_ALL benchmark.cc fake_fabric.cc)
foreach(program trap_test trap_benchmark)
  target_link_libraries(${program} PRIVATE libuma_support libuma_window libuma_trap libuma_interpose)
  target_link_options(${program} PRIVATE LINKER:-z,now)
endforeach()

# "default" is userfaultfd wherever the kernel allows it.
set(trap_default UMA_TRAP=)
set(trap_sigsegv UMA_TRAP=sigsegv)
foreach(backend default sigsegv)
  add_test(NAME trap.fake.${backend} COMMAND trap_test --gtest_brief=1)
  set_tests_properties(trap.fake.${backend} PROPERTIES ENVIRONMENT ${trap_${backend}} TIMEOUT 120)
endforeach()

include(../support/RankTests.cmake)
uma_rank_program(trap_ranks real_fabric.cc)
target_link_libraries(trap_ranks PRIVATE trap_cases)
set(fabric --nodes 3 --gpus-per-node 1)
foreach(backend default sigsegv)
  foreach(medium shm tcp)
    set(common RANKS 1 ENV ${trap_${backend}} OPTIONS ${fabric} --medium ${medium})
    uma_rank_test(trap.${medium}.${backend} trap_ranks ${common})
    uma_rank_test(trap.${medium}.${backend}.lossy trap_ranks ${common} --drop 2.5% --corrupt 2.5%
                  FILTER "Differential.*")
  endforeach()
endforeach()

if(NOT UMA_SANITIZE)
  add_executable(trap_sanitized sanitized.c)
  target_compile_options(trap_sanitized PRIVATE -O2 -fsanitize=address -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  target_link_options(trap_sanitized PRIVATE -fsanitize=address)
  target_link_libraries(trap_sanitized PRIVATE uma)
  add_executable(trap_sanitized_test sanitized_test.cc)
  target_link_libraries(trap_sanitized_test PRIVATE uma_test_support GTest::gtest_main)
  add_dependencies(trap_sanitized_test trap_sanitized uma_runtime)
  add_test(NAME trap.address_sanitizer COMMAND trap_sanitized_test)
endif()
