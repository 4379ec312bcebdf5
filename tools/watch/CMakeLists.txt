pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull prometheus-cpp-core)
uma_library(uma_watch uma_report PkgConfig::prometheus)
