# The manual: its programs run as printed, and what it names and links to exists.
function(docs_test name script)
  add_test(NAME docs.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(docs.${name} PROPERTIES TIMEOUT 300 LABELS docs SKIP_RETURN_CODE 77)
endfunction()

docs_test(names references.py names)
docs_test(links references.py links)
docs_test(tests_after_packaging tests_after_packaging.sh)
# The pages' commands build without a sanitizer, which such a libuma would need.
if(NOT UMA_SANITIZE)
  # On the fabric of `uma up`, nothing preloads libuma: the program has to find it.
  docs_test(readme follow.py ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/README.md
            "uma run --gpus-per-node 2 -n 4 -- ./hello"
            "uma run --gpus-per-node 2 -- env -u LD_PRELOAD -u LD_LIBRARY_PATH ./hello")
  docs_test(tutorial follow.py ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/docs/tutorial.md
            "uma run -- env -u LD_PRELOAD ./list")
endif()
