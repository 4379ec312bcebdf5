find_package(zydis REQUIRED)
uma_library(uma_emulator Zydis::Zydis)
# The signal frame is read through pointers of other types than those that declare it.
target_compile_options(uma_emulator PRIVATE -fno-strict-aliasing)
# Stubs have no landing pads and an emulated call skips the shadow stack, so claim no CET support.
target_compile_options(uma_emulator PRIVATE -fcf-protection=none)
