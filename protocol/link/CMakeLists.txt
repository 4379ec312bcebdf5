find_library(UMA_ISAL_LIBRARY isal REQUIRED)
find_path(UMA_ISAL_INCLUDE isa-l/crc.h REQUIRED)
uma_library(uma_link uma_base uma_log PkgConfig::sodium PkgConfig::crypto ${UMA_ISAL_LIBRARY})
target_include_directories(uma_link SYSTEM PRIVATE ${UMA_ISAL_INCLUDE})
