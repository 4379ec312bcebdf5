# uma-nvcc, and the files by which build systems know a CUDA toolkit.
file(MAKE_DIRECTORY ${UMA_CUDA_HOME}/libexec ${UMA_CUDA_HOME}/nvvm/libdevice)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${UMA_CUDA_HOME}/libexec/nvcc SYMBOLIC)
install(DIRECTORY ./ DESTINATION ${UMA_CUDA_INSTALL_DIR}/libexec/nvcc
        FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)

function(uma_nvcc_launcher folder name)
  file(RELATIVE_PATH to_home ${PROJECT_BINARY_DIR}/${folder} ${UMA_CUDA_HOME})
  configure_file(launcher.in ${PROJECT_BINARY_DIR}/${folder}/${name} @ONLY FILE_PERMISSIONS
                 OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
endfunction()
uma_nvcc_launcher(${CMAKE_INSTALL_BINDIR} uma-nvcc)
uma_nvcc_launcher(${UMA_CUDA_INSTALL_DIR}/bin nvcc)

# Linker scripts, because a wheel has no symbolic links. The linker looks beside the script.
# CMake 3.25 fails without libnvToolsExt, though NVTX is all in its headers.
foreach(name libcudart.so libcudart_static.a libcuda.so libnvToolsExt.so)
  uma_cuda_file(lib64/${name} "INPUT(libuma_cuda.so.0)\n")
endforeach()
uma_cuda_file(lib64/stubs/libcuda.so "INPUT(../libuma_cuda.so.0)\n")
foreach(name libcudadevrt.a libculibos.a)
  uma_cuda_file(lib64/${name} "!<arch>\n")
endforeach()
# A wheel has no empty folders either.
uma_cuda_file(nvvm/libdevice/README "CMake looks for this folder. UMA needs nothing in it.\n")
