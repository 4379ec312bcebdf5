libuma_layer(support uma_base uma_emulator ${CMAKE_DL_LIBS})

# exports.txt lists the wrappers once, for the version script and for next.h.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS exports.txt)
file(STRINGS exports.txt names)
list(JOIN names "\",\n\"" names)
file(CONFIGURE OUTPUT wrapped_names.inc CONTENT "\"${names}\"\n")
target_include_directories(libuma_support PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
# A sanitizer's runtime can call the wrappers before it has mapped its shadow memory. Unoptimized,
# they would call other folders' checked copies of inline functions.
set_source_files_properties(jumps.cc next.cc scratch.cc PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
