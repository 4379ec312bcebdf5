# libuma_layer(FOLDER DEPENDENCY...): the objects of one layer, which are linked in whole.
function(libuma_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(libuma_${folder} OBJECT ${sources})
  target_link_libraries(libuma_${folder} PUBLIC uma_headers ${ARGN})
endfunction()

set(layers support window port vm device pagers collective stream inspect api trap interpose sync)
foreach(layer ${layers})
  add_subdirectory(${layer})
endforeach()
list(TRANSFORM layers PREPEND libuma_)

add_library(uma SHARED life_cycle.cc)
add_library(uma::uma ALIAS uma)
target_link_libraries(uma PRIVATE ${layers})
target_include_directories(uma INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(uma PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The symbols carry no version, because a versioned memcpy would not interpose libc's. Condition
# variables are the exception: libc has two kinds, and a reference with no version gets the old one.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/exports.txt)
file(STRINGS support/exports.txt versioned REGEX "^pthread_cond_(wait|timedwait|signal|broadcast|destroy)$")
list(JOIN versioned "; " versioned)
file(CONFIGURE OUTPUT exports.map CONTENT "GLIBC_2.3.2 { global: ${versioned}; local: _Z*; _etext; };\n")
set_property(TARGET uma APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
# The fault handler must not run the dynamic linker, and stays installed after dlclose.
target_link_options(uma PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map
                                LINKER:--exclude-libs,ALL
                                LINKER:-z,now LINKER:-z,nodelete LINKER:--no-undefined)

configure_file(gdb/uma-gdb.py ${PROJECT_BINARY_DIR}/share/uma/uma-gdb.py COPYONLY)
install(FILES gdb/uma-gdb.py DESTINATION share/uma)
