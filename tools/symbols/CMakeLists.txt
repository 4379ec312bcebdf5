pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw libelf)
uma_library(uma_symbols uma_base fmt::fmt PkgConfig::dw)
