# The toolkit folder, which looks like a CUDA installation, and programs built with uma-nvcc.
set(UMA_CUDA_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/uma/cuda)
set(UMA_CUDA_HOME ${PROJECT_BINARY_DIR}/${UMA_CUDA_INSTALL_DIR})
set(UMA_NVCC ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/uma-nvcc)
file(MAKE_DIRECTORY ${UMA_CUDA_HOME}/include ${UMA_CUDA_HOME}/lib64/stubs)

find_program(UMA_CLANG NAMES clang++-22 DOC "The compiler behind uma-nvcc, for examples and tests")
if(UMA_CLANG)
  set(UMA_HAVE_CUDA_COMPILER ON)
else()
  set(UMA_HAVE_CUDA_COMPILER OFF)
  message(STATUS "clang++-22 was not found, so the CUDA examples and tests are left out")
endif()

# Where uma-nvcc will find CCCL. The links let a host compiler find it in the build tree's toolkit.
find_path(UMA_CCCL cuda/atomic NO_CACHE NO_DEFAULT_PATH PATHS ENV UMA_CCCL
          PATHS $ENV{XDG_CACHE_HOME}/uma/cccl $ENV{HOME}/.cache/uma/cccl PATH_SUFFIXES cuda/cccl/headers/include)
foreach(name cub cuda nv thrust)
  file(REMOVE ${UMA_CUDA_HOME}/include/${name})
  if(UMA_CCCL)
    file(CREATE_LINK ${UMA_CCCL}/${name} ${UMA_CUDA_HOME}/include/${name} SYMBOLIC)
  endif()
endforeach()

# uma_cuda_headers(FOLDER): what is in FOLDER appears in the toolkit's include/.
function(uma_cuda_headers folder)
  cmake_path(ABSOLUTE_PATH folder)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  foreach(name ${names})
    file(CREATE_LINK ${folder}/${name} ${UMA_CUDA_HOME}/include/${name} SYMBOLIC)
  endforeach()
  install(DIRECTORY ${folder}/ DESTINATION ${UMA_CUDA_INSTALL_DIR}/include)
endfunction()

# uma_cuda_library(TARGET): a shared library that is built and installed in the toolkit's lib64/.
function(uma_cuda_library target)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${UMA_CUDA_HOME}/lib64
                                             INSTALL_RPATH "$ORIGIN;$ORIGIN/../../..")
  install(TARGETS ${target} LIBRARY DESTINATION ${UMA_CUDA_INSTALL_DIR}/lib64)
endfunction()

# uma_cuda_file(PATH TEXT): a small file of the toolkit, such as a linker script.
function(uma_cuda_file path text)
  file(GENERATE OUTPUT ${UMA_CUDA_HOME}/${path} CONTENT "${text}")
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${UMA_CUDA_HOME}/${path} DESTINATION ${UMA_CUDA_INSTALL_DIR}/${folder})
endfunction()

# compile_commands.json lacks custom commands, so scripts/tidy.py reads each source's options here.
set(UMA_CUDA_OPTIONS_DIR ${PROJECT_BINARY_DIR}/cuda_options)
file(REMOVE_RECURSE ${UMA_CUDA_OPTIONS_DIR})

# uma_cuda_executable(NAME SOURCES FILE... [OPTIONS NVCC-OPTION...] [LIBRARIES TARGET...])
# The .cu files go through uma-nvcc, with the target's include folders and definitions.
function(uma_cuda_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS;LIBRARIES")
  add_executable(${name})
  set(folders $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
  set(definitions $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
  set(warnings -Wall,-Wextra$<$<BOOL:${UMA_WERROR}>:,-Werror>)
  set(options ${arg_OPTIONS} "$<$<BOOL:${folders}>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>")
  file(GLOB driver ${PROJECT_SOURCE_DIR}/compat/cuda/nvcc/*.py)
  foreach(source ${arg_SOURCES})
    if(source MATCHES "\\.cu$")
      cmake_path(ABSOLUTE_PATH source)
      cmake_path(GET source FILENAME file)
      set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.${file}.o)
      add_custom_command(
        OUTPUT ${object} DEPENDS ${source} ${driver} DEPFILE ${object}.d
        COMMAND ${CMAKE_COMMAND} -E env UMA_CLANG=${UMA_CLANG} ${UMA_NVCC} -c ${source} -o ${object}
                -MD -MF ${object}.d -Xcompiler -fPIC,${warnings} "${options}"
        COMMENT "Building CUDA object ${name}.${file}.o" COMMAND_EXPAND_LISTS VERBATIM)
      file(GENERATE OUTPUT ${UMA_CUDA_OPTIONS_DIR}/${name}.${file} CONTENT "${source};${options}"
           CONDITION $<COMPILE_LANGUAGE:CXX>)
      set(source ${object})
    endif()
    target_sources(${name} PRIVATE ${source})
  endforeach()
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} SYSTEM PRIVATE ${UMA_CUDA_HOME}/include)
  # libuma wraps some of libc, so it has to come before it even if the program never calls it.
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} uma_cuda
                        -Wl,--push-state,--no-as-needed uma -Wl,--pop-state)
endfunction()
