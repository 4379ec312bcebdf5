# The libraries that more than one folder uses. scripts/install-deps installs them.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(MPI COMPONENTS C)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
