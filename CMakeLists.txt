cmake_minimum_required(VERSION 3.25)
project(uma VERSION 0.1.0 DESCRIPTION "Emulator of scale-up memory fabrics" LANGUAGES C CXX)

include(GNUInstallDirs)
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Cuda.cmake)

if(UMA_BUILD_TESTS)
  enable_testing()
endif()

foreach(folder base protocol topology net libuma libuma/order compat/shmem compat/mpi switchd
               fabricd node tools)
  add_subdirectory(${folder})
endforeach()
file(GLOB cuda_lists CONFIGURE_DEPENDS ptx/CMakeLists.txt compat/cuda/CMakeLists.txt
     compat/n*/CMakeLists.txt)
foreach(list ${cuda_lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
if(SKBUILD)
  add_subdirectory(compat/python)
else()
  add_subdirectory(examples)
  add_subdirectory(examples/gallery)
  add_subdirectory(tests)
endif()

include(cmake/Packaging.cmake)
