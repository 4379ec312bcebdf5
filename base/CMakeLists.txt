uma_library(uma_base Threads::Threads)
add_subdirectory(log)
add_subdirectory(arch/emulator/x86)
