# The project's own scripts, on trees and tools that the tests make.
foreach(name layers no_base_image)
  add_test(NAME scripts.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(scripts.${name} PROPERTIES TIMEOUT 120)
endforeach()
