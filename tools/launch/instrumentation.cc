// valgrind is known by its name, and TSan by its runtime's entry point.
#include "tools/launch/instrumentation.h"

#include <filesystem>
#include <set>
#include <sstream>

#include "tools/symbols/dynamic_symbols.h"

namespace uma::tools {
namespace {

// A long list of arguments is of data.
constexpr size_t kMaxWordsExamined = 256;

std::set<std::string> possible_programs(const Words& command) {
  std::set<std::string> names;
  for (const std::string& argument : command) {
    if (names.size() >= kMaxWordsExamined) break;
    names.insert(argument);
    std::istringstream words(argument);
    for (std::string word; names.size() < kMaxWordsExamined && words >> word;) {
      std::erase_if(word, [](char c) { return c == '"' || c == '\'' || c == ';'; });
      names.insert(word);
    }
  }
  return names;
}

}  // namespace

Instrumentation find_instrumentation(const Job& job) {
  Instrumentation found;
  const auto preloaded = job.environment.find("LD_PRELOAD");
  found.thread_sanitizer =
      preloaded != job.environment.end() && preloaded->second.find("libtsan") != std::string::npos;
  for (const std::string& name : possible_programs(job.command)) {
    std::optional<std::string> path = find_program(name);
    // mpirun looks in the current folder too.
    if (!path) path = find_program("./" + name);
    if (!path) continue;
    found.valgrind |= std::filesystem::path(*path).stem() == "valgrind";
    found.thread_sanitizer |= has_dynamic_symbol(*path, "__tsan_init");
  }
  return found;
}

}  // namespace uma::tools
