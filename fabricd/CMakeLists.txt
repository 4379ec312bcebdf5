uma_parts(parts uma_fabricd)
uma_library(uma_fabricd ${parts} uma_semantic)
uma_program(uma-fabricd uma_fabricd)
uma_cold(uma_fabricd ${parts} uma-fabricd)
