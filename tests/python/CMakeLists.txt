# The Python package as users get it: a wheel in a new virtual environment. A sanitizer's build is
# not one to ship.
if(UMA_SANITIZE)
  return()
endif()

function(python_test name)
  add_test(NAME python.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel.sh ${PROJECT_BINARY_DIR} ${name})
  set_tests_properties(python.${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS python ${ARGN})
endfunction()

# Without ccache, this compiles the product again.
python_test(wheel FIXTURES_SETUP wheel TIMEOUT 1800)
python_test(quick_start FIXTURES_REQUIRED wheel TIMEOUT 300)
python_test(pytest FIXTURES_REQUIRED wheel TIMEOUT 900)
python_test(pytorch FIXTURES_REQUIRED wheel PROCESSORS 2 TIMEOUT 1800)
if(UMA_HAVE_CUDA_COMPILER)
  python_test(cuda FIXTURES_REQUIRED wheel TIMEOUT 300)
endif()
python_test(missing_dependency TIMEOUT 300)
