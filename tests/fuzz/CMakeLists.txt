# libFuzzer targets, for the "fuzz" preset. They take only the sources that hold parsers, because
# the libraries would bring in every medium.
if(NOT UMA_SANITIZE MATCHES fuzzer)
  return()
endif()

set(patterns base/*.cc base/log/*.cc net/loop/*.cc libuma/api/handle.cc
             protocol/link/*.cc net/link/*.cc protocol/fabric/*.cc protocol/semantic/*.cc protocol/collective/*.cc
             net/control/*.cc topology/*.cc
             tools/chaos/scenario.cc tools/launch/files.cc
             switchd/switch.cc switchd/collective/*.cc)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/(acceptor|dialer|greeter|channel_ends|launcher)\\.cc$")
add_library(uma_fuzzed STATIC ${sources})
target_link_libraries(uma_fuzzed PUBLIC uma_headers fmt::fmt spdlog::spdlog
                      nlohmann_json::nlohmann_json PkgConfig::sodium PkgConfig::crypto
                      ${UMA_ISAL_LIBRARY})

add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS *.cc)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE uma_fuzzed)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
