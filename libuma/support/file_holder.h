// Keeps files open where no call of the program's can close them.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace uma::lib {

// A sleeping thread with a descriptor table of its own. No forked child inherits from it.
class FileHolder {
 public:
  // It needs close_range, from Linux 5.9.
  static bool is_available();

  // Negative numbers are skipped.
  explicit FileHolder(std::vector<int> numbers);
  FileHolder(const FileHolder&) = delete;
  FileHolder& operator=(const FileHolder&) = delete;
  ~FileHolder();

 private:
  enum Stage : uint32_t { kStarting, kHolding, kEnding };

  void hold(const std::vector<int>& numbers);
  void enter(Stage stage);
  void await_end_of(Stage stage);

  std::atomic<uint32_t> stage_{kStarting};
  std::thread thread_;
};

}  // namespace uma::lib
