# libuma_shmem, its headers and its commands. All but its entry points is in libnvshmem too, as a
# private copy, so one program can use both.
file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX "/exports\\.cc$")
add_library(uma_shmem_core STATIC ${sources})
target_link_libraries(uma_shmem_core PUBLIC uma uma_base PRIVATE uma_collective)
target_include_directories(uma_shmem_core BEFORE PUBLIC include)
target_compile_definitions(uma_shmem_core PUBLIC UMA_SHMEM_NO_GENERICS UMA_VERSION="${PROJECT_VERSION}")

add_library(uma_shmem SHARED src/exports.cc)
add_library(uma::shmem ALIAS uma_shmem)
target_link_libraries(uma_shmem PUBLIC uma PRIVATE uma_shmem_core)
target_include_directories(uma_shmem BEFORE PUBLIC include)
set_target_properties(uma_shmem PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      INSTALL_RPATH $ORIGIN LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Its handlers for exit and fork outlast a dlclose.
target_link_options(uma_shmem PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                      LINKER:-z,nodelete LINKER:--no-undefined)
install(TARGETS uma_shmem)

# The headers have a folder of their own, so that they never stand in for Open MPI's. The build tree
# gets the installed layout, in which the commands find them.
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/uma-shmem)
set(built_headers ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR})
file(MAKE_DIRECTORY ${built_headers})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include ${built_headers}/uma-shmem SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/libuma/include/uma ${built_headers}/uma SYMBOLIC)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(uma_shmem_compiler command language variable compiler)
  configure_file(bin/uma-oshcc.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} @ONLY)
  install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} TYPE BIN)
endfunction()
uma_shmem_compiler(uma-oshcc C UMA_CC cc)
uma_shmem_compiler(uma-oshc++ C++ UMA_CXX c++)
configure_file(bin/uma-oshrun ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COPYONLY)
install(PROGRAMS bin/uma-oshrun TYPE BIN)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(uma-shmem.pc.in uma-shmem.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/uma-shmem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
