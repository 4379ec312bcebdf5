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

# CUDA is slow to compile, so these are built once, and look at their own names.
if(UMA_HAVE_CUDA_COMPILER)
  file(GLOB sources CONFIGURE_DEPENDS *.cu)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gallery)
    uma_cuda_executable(${name}.fixed SOURCES ${source} OPTIONS -arch=sm_90 LIBRARIES uma_nvshmem)
    set_target_properties(${name}.fixed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
    add_custom_command(TARGET ${name}.fixed POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E copy
                       ${folder}/${name}.fixed ${folder}/${name}.broken)
    add_dependencies(${name}.fixed uma_runtime)
    add_dependencies(gallery ${name}.fixed)
  endforeach()
endif()
