# Each source gives bin/gallery/NAME.broken and NAME.fixed.
add_custom_target(gallery)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  foreach(version broken fixed)
    uma_example(${name}.${version} ${source})
    target_compile_options(${name}.${version} PRIVATE -g -DBROKEN=$<STREQUAL:${version},broken>)
    set_target_properties(${name}.${version} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                        ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gallery)
    add_dependencies(gallery ${name}.${version})
  endforeach()
endforeach()
