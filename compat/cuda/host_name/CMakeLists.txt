uma_cuda_entry_points(uma_cuda_host_name uma ${CMAKE_DL_LIBS})
