add_subdirectory(analysis)
uma_library(uma_checker uma_check_analysis uma_launch uma_symbols uma_text)

foreach(name nccl.supp nvbandwidth.supp)
  configure_file(suppression_files/${name} ${PROJECT_BINARY_DIR}/share/uma/${name} COPYONLY)
  install(FILES suppression_files/${name} DESTINATION share/uma)
endforeach()
