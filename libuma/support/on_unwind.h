// Undoes something if its scope is left by an exception, a cancellation or a handler's jump.
#pragma once

#include <utility>

namespace uma::lib {

// It cannot ask std::uncaught_exceptions(), which does not count a cancellation.
template <class Undo>
class OnUnwind {
 public:
  explicit OnUnwind(Undo undo) : undo_(std::move(undo)) {}
  OnUnwind(const OnUnwind&) = delete;
  OnUnwind& operator=(const OnUnwind&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): nothing is left to do if undoing fails.
  ~OnUnwind() {
    if (armed_) undo_();
  }

  // Call it on the ordinary way out.
  void dismiss() { armed_ = false; }

 private:
  Undo undo_;
  bool armed_ = true;
};

}  // namespace uma::lib
