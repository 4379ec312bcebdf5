set(CMAKE_UNITY_BUILD OFF)
# Object libraries with settings of their own, which are linked in whole.
foreach(part trap x86 wrap collective)
  add_subdirectory(src/${part})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*.cc src/api/*.cc src/cache/*.cc src/memory/*.cc src/port/*.cc src/recovery/*.cc
                                    src/managed/*.cc src/stream/*.cc src/inspect/*.cc)
add_library(uma SHARED ${sources})
add_library(uma::uma ALIAS uma)
target_link_libraries(uma PRIVATE uma_base uma_trap uma_x86 uma_wrap uma_lib_collective)
target_include_directories(uma INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(uma PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The symbols carry no version, because a versioned memcpy would not interpose libc's.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/wrap/exports.txt)
file(STRINGS src/wrap/exports.txt wrappers)
list(JOIN wrappers "; " wrappers)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: uma_*; ${wrappers}; local: *; };\n")
set_property(TARGET uma APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
# The fault handler must not run the dynamic linker, and stays installed after dlclose.
target_link_options(uma PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map
                                LINKER:-z,now LINKER:-z,nodelete LINKER:--no-undefined)
