#include "libuma/inspect/kernel_tally.h"

namespace uma::lib::inspect {

using profile::KernelTally;

// The first line takes whatever finds no room.
KernelCounts::KernelCounts(Process& process)
    : block_(process, profile::kShareKernelTally, profile::kWithdrawKernelTally) {
  add_line(profile::kOtherKernels, "");
}

void KernelCounts::add(std::string_view kernel, std::string_view place, uint64_t bytes_read,
                       uint64_t bytes_written) {
  // A name tells most at its start, and a path at its end.
  place.remove_prefix(place.size() - std::min(place.size(), KernelTally::kMaxPlaceBytes));
  Line& line = line_of(kernel.substr(0, KernelTally::kMaxKernelBytes), place);
  line.bytes_read.fetch_add(bytes_read, std::memory_order_relaxed);
  line.bytes_written.fetch_add(bytes_written, std::memory_order_relaxed);
}

KernelCounts::Line& KernelCounts::line_of(std::string_view kernel, std::string_view place) {
  const std::lock_guard lock(mutex_);
  size_t new_bytes = 0;
  uint64_t key = 0;
  for (const std::string_view text : {kernel, place}) {
    const auto known = strings_.find(text);
    if (known == strings_.end()) new_bytes += text.size() + 1;
    key = key << 32 | (known != strings_.end() ? known->second : UINT32_MAX);
  }
  if (const auto known = lines_.find(key); known != lines_.end()) return *known->second;
  KernelTally& tally = block_.get();
  const bool fits =
      lines_.size() < KernelTally::kLines && text_bytes_ + new_bytes <= sizeof tally.text;
  return fits ? add_line(kernel, place) : tally.lines[0];
}

KernelCounts::Line& KernelCounts::add_line(std::string_view kernel, std::string_view place) {
  KernelTally& tally = block_.get();
  Line& line = tally.lines[lines_.size()];
  line.kernel = intern(kernel);
  line.place = intern(place);
  lines_[uint64_t{line.kernel} << 32 | line.place] = &line;
  tally.lines_taken = lines_.size();
  return line;
}

uint32_t KernelCounts::intern(std::string_view text) {
  if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
  char* copy = &block_.get().text[text_bytes_];
  text.copy(copy, text.size());
  strings_[{copy, text.size()}] = text_bytes_;
  return std::exchange(text_bytes_, text_bytes_ + static_cast<uint32_t>(text.size()) + 1);
}

}  // namespace uma::lib::inspect
