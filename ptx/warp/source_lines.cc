#include "ptx/warp/source_lines.h"

#include <charconv>
#include <mutex>

namespace uma::ptx {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool is_library_header(std::string_view path) {
  return is_toolkit_header(path) || path.starts_with("/usr/include/") ||
         has(path, "/include/cuda/") || has(path, "/include/c++/");
}

// Takes ":123" off its end.
std::optional<uint32_t> take_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  uint32_t number = 0;
  if (colon == text.npos ||
      std::from_chars(text.begin() + colon + 1, text.end(), number).ptr != text.end()) {
    return std::nullopt;
  }
  text.remove_suffix(text.size() - colon);
  return number;
}

// Clang's comment reads "a.h:5:3 @[ b.cu:20:7 @[ b.cu:31:3 ] ]". It may leave out a column.
std::vector<SourcePlace> users_lines_in(std::string_view comment, const Module& module) {
  constexpr std::string_view kInlinedAt = " @[ ";
  while (comment.ends_with(" ]")) comment.remove_suffix(2);
  std::vector<SourcePlace> lines;
  while (!comment.empty()) {
    std::string_view file = comment.substr(0, comment.find(kInlinedAt));
    comment.remove_prefix(std::min(comment.size(), file.size() + kInlinedAt.size()));
    const std::optional<uint32_t> last = take_number(file);
    const uint32_t line = take_number(file).value_or(last.value_or(0));
    // The comment lacks the folder in which the compiler ran.
    for (const auto& [number, path] : module.files) {
      if (path.ends_with("/" + std::string(file))) file = path;
    }
    if (line != 0 && !is_library_header(file)) lines.push_back({file, line});
  }
  return lines;
}

[[gnu::noinline]] void give_labels(const SourcePlace& place, const Routine& routine,
                                   Recorder& recorder) {
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  SourcePlace::Labels& labels = place.labels;
  if (labels.count != 0) return;
  std::vector<SourcePlace> lines = users_lines_in(place.inlining, *routine.module);
  labels.is_library = lines.empty() && is_library_header(place.file);
  if (lines.empty()) lines.push_back({place.file, place.line});
  // The outermost is the function's own, and so the likeliest to be the user's.
  if (lines.size() > labels.numbers.size())
    lines.erase(lines.begin() + std::ssize(labels.numbers) - 1, lines.end() - 1);
  for (size_t index = 0; const SourcePlace& line : lines)
    labels.numbers[index++] = recorder.label(routine.function->name, line.file, line.line);
  std::atomic_ref(labels.count).store(lines.size(), std::memory_order_release);
}

const SourcePlace::Labels& own_labels(const SourcePlace& place, const Frame& frame,
                                      Recorder& recorder) {
  if (std::atomic_ref(place.labels.count).load(std::memory_order_acquire) == 0)
    give_labels(place, *frame.routine, recorder);
  return place.labels;
}

}  // namespace

bool is_toolkit_header(std::string_view path) {
  return has(path, "/cuda/include/") || has(path, "/lib/clang/");
}

check::Stack labels_of(const SourcePlace& place, const Frame& frame, Recorder& recorder) {
  const SourcePlace::Labels& own = own_labels(place, frame, recorder);
  if (frame.caller == nullptr) return own.numbers;
  check::Stack stack{};
  size_t depth = 0;
  const auto add = [&](const SourcePlace::Labels& labels) {
    for (size_t index = 0; !labels.is_library && index < labels.count && depth < stack.size();)
      stack[depth++] = labels.numbers[index++];
  };
  add(own);
  for (const Frame* inner = &frame; inner->caller != nullptr && depth < stack.size();
       inner = inner->caller) {
    add(own_labels(*inner->call->place, *inner->caller, recorder));
  }
  return depth != 0 ? stack : own.numbers;
}

}  // namespace uma::ptx
