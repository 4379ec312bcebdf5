# libFuzzer targets, for the "fuzz" preset.
if(NOT UMA_SANITIZE MATCHES fuzzer)
  return()
endif()

# libuma as a whole would wrap the fuzzer's own calls to libc.
add_library(uma_fuzzed STATIC ${PROJECT_SOURCE_DIR}/libuma/api/handle.cc)
target_link_libraries(uma_fuzzed PUBLIC uma_control uma_scenario uma_semantic uma_switchd_collective
                                        uma_ptx_link)

add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS *.cc)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE uma_fuzzed)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
