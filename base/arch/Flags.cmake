# The CPUs that UMA runs on, and what the compiler must be told for each.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "UMA runs on x86-64 Linux only")
endif()
# For 16-byte atomics.
set(UMA_CPU_FLAGS -mcx16)
