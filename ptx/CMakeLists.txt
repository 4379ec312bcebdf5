# Results must not depend on how the compiler fuses operations, and registers hold any type.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
foreach(folder syntax warp emit passes alu memory control link machine)
  add_subdirectory(${folder})
endforeach()
uma_cold(uma_ptx_link uma_ptx_passes)

add_library(uma_ptx INTERFACE)
target_link_libraries(uma_ptx INTERFACE uma_ptx_link uma_ptx_machine)
