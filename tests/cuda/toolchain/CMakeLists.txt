# uma-nvcc and the toolkit's folder, as users and their build systems meet them. What they build has
# no sanitizer, so it cannot load a library that has one.
if(NOT UMA_HAVE_CUDA_COMPILER OR UMA_SANITIZE)
  return()
endif()

set(cases bad_commands options missing_tools headers dialect makefile cmake_project modules)
if(UMA_CCCL)
  list(APPEND cases cccl)
endif()
foreach(case ${cases})
  add_test(NAME cuda.toolchain.${case}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/toolchain.sh ${PROJECT_BINARY_DIR} ${case})
  set_tests_properties(cuda.toolchain.${case} PROPERTIES TIMEOUT 300 ENVIRONMENT UMA_CLANG=${UMA_CLANG})
endforeach()
