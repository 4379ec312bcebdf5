#include "node/profile/kernel_tallies.h"

#include "net/messages/kernel_traffic.h"

namespace uma::node {
namespace {

using profile::KernelTally;

// The program need not have ended it, nor have named a place within the text.
std::string string_at(const KernelTally& tally, size_t start, size_t max_bytes) {
  const std::string_view all(tally.text, sizeof tally.text);
  std::string text(all.substr(std::min(start, all.size()), max_bytes));
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

void add_lines(messages::KernelTraffic& sum, const KernelTally& tally) {
  const size_t taken = std::min<uint64_t>(tally.lines_taken, KernelTally::kLines);
  for (const KernelTally::Line& line : std::span(tally.lines, taken)) {
    const messages::LineTraffic traffic{line.bytes_read, line.bytes_written};
    if (traffic.bytes_read == 0 && traffic.bytes_written == 0) continue;
    auto& lines = sum[string_at(tally, line.kernel, KernelTally::kMaxKernelBytes)];
    add_traffic(lines[string_at(tally, line.place, KernelTally::kMaxPlaceBytes)], traffic);
  }
}

}  // namespace

void KernelTallies::share(const Program& program, const KernelTally& tally) {
  withdraw(program);
  shared_[&program] = &tally;
}

void KernelTallies::withdraw(const Program& program) {
  const auto held = shared_.extract(&program);
  if (held.empty()) return;
  add_lines(ended_, *held.mapped());
  keep_busiest(ended_, kMaxLines);
}

messages::KernelTraffic KernelTallies::summarize(size_t max_lines) const {
  messages::KernelTraffic sum = ended_;
  for (const auto& [program, tally] : shared_) add_lines(sum, *tally);
  keep_busiest(sum, max_lines);
  return sum;
}

}  // namespace uma::node
