// Carries a channel's messages, which are JSON texts, as packets on one lane of a link.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "protocol/link/link.h"

namespace uma::control {

// Throws a Failure if `text` is too long, or nests too deeply.
void check_limits(std::string_view text);

// Each packet is one byte that says whether more follow, then a piece of the text.
class MessageStream {
 public:
  // Returns false if too much is waiting already.
  bool enqueue(std::string text);
  // Sends as much as the link takes.
  void pump(Link& link);
  // Returns the message that `packet` completes, if any. Throws a Failure past the limits.
  std::optional<std::string> receive(Link& link, Lane lane, Bytes packet);

 private:
  std::deque<std::string> queue_;
  size_t queued_bytes_ = 0;
  size_t front_sent_ = 0;
  std::string partial_;
};

}  // namespace uma::control
