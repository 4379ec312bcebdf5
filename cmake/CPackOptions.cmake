# Read by cpack. Only plug-ins, uma-nvcc and the benchmark's peers need these, so the .deb does without.
find_program(shlibdeps dpkg-shlibdeps)
if(shlibdeps)
  set(SHLIBDEPS_EXECUTABLE ${shlibdeps} -xlibibverbs1 -xlibrdmacm1 -xlibucx0 -xlibopenmpi3)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "clang-22, g++, python3 (>= 3.11), ibverbs-providers, libibverbs1, librdmacm1, libucx0")
