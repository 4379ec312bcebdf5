// Tells the manager of failed operations, for its timeline, at a bounded rate.
#pragma once

#include "node/core/service.h"

namespace uma::node {

class FaultNotes {
 public:
  explicit FaultNotes(const Context& context);

  // `count` faults, of which this is the last.
  void note(std::string_view kind, std::string_view sentence, uint64_t time_us, uint64_t count);
  // Sends what the limit has held back, as one note for each kind.
  void flush();

 private:
  struct Note {
    std::string sentence;
    uint64_t time_us = 0;
    uint64_t count = 0;
  };

  const Context& context_;
  Timer period_;
  unsigned notes_in_period_ = 0;
  std::map<std::string, Note> held_;  // by kind
};

}  // namespace uma::node
