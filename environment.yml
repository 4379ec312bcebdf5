# Everything that the build needs, for users without root. docs/clusters.md has the steps.
name: uma
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=12
  - gxx_linux-64=12
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - pkg-config
  - nlohmann_json>=3.11
  - rapidjson
  - fmt>=9,<11
  - spdlog>=1.11
  - cli11
  - libsodium
  - openssl
  - isa-l
  - libhwy
  - elfutils
  - prometheus-cpp
  - rdma-core
  - ucx
  - openmpi
  - gtest
  - python>=3.11
  - clangxx=22
  - llvm-openmp
