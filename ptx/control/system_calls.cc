// The device functions that need the host: printf, assert, the heap, and moving bytes.
#include <fmt/core.h>

#include "ptx/control/control.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

using Arguments = Routine::Arguments;

constexpr size_t kMaxAssertionBytes = 1024;
constexpr uint64_t kStepBytes = 1 << 16;

uint64_t fail_assertion(Warp& warp, unsigned lane, const Arguments& arguments) {
  const auto text = [&](size_t index) {
    return arguments[index] != 0 ? read_string(warp, lane, arguments[index], kMaxAssertionBytes)
                                 : "";
  };
  throw_fault(Fault::kAssertion, lane,
              fmt::format("{}:{}: {}: Assertion `{}` failed", text(1),
                          static_cast<uint32_t>(arguments[2]), text(3), text(0)));
}

uint64_t allocate_block(Warp& warp, unsigned /*lane*/, const Arguments& arguments) {
  const uint64_t block = warp.frame->routine->services->allocate(arguments[0]);
  if (Journal* journal = warp.core->journal.get(); journal != nullptr && block != 0) {
    journal->add_range(warp, {.kind = check::Kind::kCarve, .flags = check::kUndefined}, block,
                       arguments[0]);
  }
  return block;
}

uint64_t free_block(Warp& warp, unsigned lane, const Arguments& arguments) {
  if (Journal* journal = warp.core->journal.get(); journal != nullptr && arguments[0] != 0) {
    journal->add_range(warp, {.kind = check::Kind::kUncarve}, arguments[0], 1);
    // Another thread's warp may get the block at once.
    journal->flush();
  }
  if (arguments[0] == 0 || warp.frame->routine->services->free(arguments[0])) return 0;
  throw_fault(
      Fault::kIllegalAddress, lane,
      fmt::format("it frees {:#x}, which malloc did not give, or which is free", arguments[0]));
}

// memcpy, or memset if it `fills`.
uint64_t move_bytes(Warp& warp, unsigned lane, const Arguments& arguments, bool fills) {
  const uint64_t bytes = arguments[2];
  if (Journal* journal = warp.core->journal.get()) {
    journal->add_range(warp, {.kind = check::Kind::kRead, .flags = check::kCopied}, arguments[1],
                       fills ? 0 : bytes);
    journal->add_range(warp, {.kind = check::Kind::kWrite}, arguments[0], bytes);
  }
  std::vector<std::byte> data(std::min(bytes, kStepBytes), static_cast<std::byte>(arguments[1]));
  for (uint64_t done = 0; done < bytes; done += kStepBytes) {
    const std::span piece = std::span(data).first(std::min(bytes - done, kStepBytes));
    if (!fills) warp.core->read_now(warp, lane, arguments[1] + done, piece);
    warp.core->write(warp, lane, arguments[0] + done, piece);
  }
  return arguments[0];
}

}  // namespace

std::string read_string(Warp& warp, unsigned lane, uint64_t address, size_t most) {
  std::string text;
  for (std::byte letter{}; text.size() < most; text += static_cast<char>(letter)) {
    warp.core->read_now(warp, lane, address + text.size(), {&letter, 1});
    if (letter == std::byte{}) break;
  }
  return text;
}

Routine::Builtin find_system_call(std::string_view name) {
  using A = const Arguments&;
  using Handler = uint64_t (*)(Warp&, unsigned, A);
  constexpr std::pair<std::string_view, Handler> kCalls[] = {
      {"vprintf",
       [](Warp& warp, unsigned lane, A in) -> uint64_t {
         return print_formatted(warp, lane, in[0], in[1]);
       }},
      {"__assertfail", fail_assertion},
      {"malloc", allocate_block},
      {"free", free_block},
      {"memcpy", [](Warp& warp, unsigned lane, A in) { return move_bytes(warp, lane, in, false); }},
      {"memset", [](Warp& warp, unsigned lane, A in) { return move_bytes(warp, lane, in, true); }},
      {"__uma_grid_workspace", [](Warp& warp, unsigned, A) { return warp.core->workspace; }}};
  for (const auto& [known, function] : kCalls) {
    if (known == name) return function;
  }
  return {};
}

}  // namespace uma::ptx
