// Usage: PROGRAM NAME, for that case with its bug; PROGRAM, for every fixed form in turn.
#include "tests/cuda/check/cases.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

std::map<std::string, void (*)(bool)>& cases() {
  static std::map<std::string, void (*)(bool)> all;
  return all;
}

}  // namespace

bool add_case(const char* name, void (*run)(bool)) { return cases().emplace(name, run).second; }

void require(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d of a case has failed\n", line);
  std::exit(1);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    cases().at(argv[1])(false);
    cudaDeviceSynchronize();  // some bugs are faults
    return 0;
  }
  for (const auto& [name, run] : cases()) {
    run(true);
    must(cudaDeviceSynchronize());
  }
  std::printf("%zu fixed forms ran\n", cases().size());
}
