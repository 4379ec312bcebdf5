file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(bench-ranks ${sources})
uma_bench_helper(bench-ranks uma uma_media uma_text nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
