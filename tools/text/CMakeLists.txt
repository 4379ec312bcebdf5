uma_library(uma_text fmt::fmt)
