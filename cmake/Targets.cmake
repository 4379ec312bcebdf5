# Helpers that turn one folder into one target.

# uma_library(NAME DEPENDENCY...): a static library of this folder's sources, without main.cc.
function(uma_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC uma_headers ${ARGN})
endfunction()

# uma_cold(TARGET...): code off every data path. Optimizing it fully takes users more time than it
# could save them. Keep it out of the node and the switch, where the linker could give the data path
# its copies of shared templates.
function(uma_cold)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  endforeach()
endfunction()

# uma_program(NAME DEPENDENCY...): an installed program from this folder's main.cc.
function(uma_program name)
  add_executable(${name} main.cc)
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name})
endfunction()

# uma_test(NAME DEPENDENCY...): a GoogleTest program from this folder's *_test.cc files.
function(uma_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  # Assertion macros are slow to optimize, and the code under test is built apart.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE uma_headers GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 120)
endfunction()

add_library(uma_headers INTERFACE)
target_include_directories(uma_headers INTERFACE ${PROJECT_SOURCE_DIR}
                                                 ${PROJECT_SOURCE_DIR}/libuma/include)

# uma_parts(VARIABLE PREFIX): adds each sub-folder, whose target is PREFIX_<folder>, and lists them.
function(uma_parts variable prefix)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  set(targets)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    add_subdirectory(${name})
    list(APPEND targets ${prefix}_${name})
  endforeach()
  set(${variable} ${targets} PARENT_SCOPE)
endfunction()
