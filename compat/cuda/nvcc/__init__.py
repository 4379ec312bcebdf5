"""uma-nvcc: nvcc's command line, carried out by Clang and the host's compiler."""
