# The toolkit's headers, the compiler driver, and libuma_cuda: the runtime, the driver and NVML.
uma_cuda_headers(include)

add_library(uma_cuda SHARED)
set_target_properties(uma_cuda PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX
                                          LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(uma_cuda SYSTEM INTERFACE ${UMA_CUDA_HOME}/include)
target_link_libraries(uma_cuda PUBLIC uma)
# Its threads and its handlers for exit and fork outlast a dlclose. A tool that wraps the driver's
# calls does not see those that the runtime makes.
target_link_options(uma_cuda PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--no-undefined)
uma_cuda_library(uma_cuda)

# uma_cuda_entry_points(NAME DEPENDENCY...): this folder's sources are linked into libuma_cuda whole.
function(uma_cuda_entry_points name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC uma_headers ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${UMA_CUDA_HOME}/include)
  uma_cold(${name})
  target_link_libraries(uma_cuda PRIVATE ${name})
endfunction()

# uma_cuda_front(NAME VERSION): libNAME.so.VERSION, for dlopen. It is empty and needs libuma_cuda,
# where dlsym then looks. It is no link, because a wheel has none.
function(uma_cuda_front name version)
  file(CONFIGURE OUTPUT front.c CONTENT "typedef int nothing;\n")
  add_library(uma_front_${name} MODULE ${CMAKE_CURRENT_BINARY_DIR}/front.c)
  set_target_properties(uma_front_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
  target_link_libraries(uma_front_${name} PRIVATE -Wl,--no-as-needed uma_cuda)
  uma_cuda_library(uma_front_${name})
  add_dependencies(uma_cuda_fronts uma_front_${name})
endfunction()

add_custom_target(uma_cuda_fronts)
uma_cuda_front(cuda 1)
uma_cuda_front(cudart 12)
uma_parts(parts uma_cuda)
