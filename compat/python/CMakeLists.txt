# The wheel's native module. Only pip builds it; the wheel is an installation in the folder `uma`.
find_package(Python COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
  message(FATAL_ERROR "The headers of this Python are missing. On Debian, install python3-dev.")
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS native.cc)
target_link_libraries(_native PRIVATE uma)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
# With DT_RUNPATH the loader would skip the interpreter's own path, and load the system's libstdc++
# in place of the newer one that the other packages of a conda environment need.
target_link_options(_native PRIVATE LINKER:--disable-new-dtags)
# Its warnings are not ours, and it compiles several times faster as one file.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS _native LIBRARY DESTINATION .)
