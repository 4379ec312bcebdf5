// Paths in the source and build trees, and temporary folders.
#include "tests/support/scratch.h"

#include <algorithm>
#include <filesystem>

#include "base/failure.h"
#include "tools/launch/files.h"

namespace uma::test {

namespace fs = std::filesystem;

std::string program(const std::string& name) {
  const std::string product = build_path("bin/" + name);
  return fs::exists(product) ? product : build_path("tests/bin/" + name);
}

std::string source_path(const std::string& relative) { return UMA_SOURCE_DIR "/" + relative; }

std::string build_path(const std::string& relative) { return UMA_BUILD_DIR "/" + relative; }

Scratch::Scratch() : path_(fs::temp_directory_path() / "uma-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot make " + path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& text) const {
  tools::write_file(file(name), text);
  return file(name);
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> result;
  for (const auto& entry : fs::directory_iterator(path_)) result.push_back(entry.path().filename());
  std::ranges::sort(result);
  return result;
}

}  // namespace uma::test
