#include "node/profile/fault_notes.h"

#include "net/messages/profile.h"

namespace uma::node {
namespace {

constexpr unsigned kNotesPerSecond = 4;

}  // namespace

FaultNotes::FaultNotes(const Context& context)
    : context_(context), period_(context.loop, [this] {
        notes_in_period_ = 0;
        flush();
      }) {}

void FaultNotes::note(std::string_view kind, std::string_view sentence, uint64_t time_us,
                      uint64_t count) {
  Note& held = held_[std::string(kind)];
  held = {std::string(sentence), time_us, held.count + count};
  if (notes_in_period_ == 0) period_.set_after(1s);
  if (++notes_in_period_ <= kNotesPerSecond) flush();
}

void FaultNotes::flush() {
  for (const auto& [kind, note] : std::exchange(held_, {})) {
    context_.manager.notify(messages::FaultNote{kind, note.sentence, note.time_us, note.count});
  }
}

}  // namespace uma::node
