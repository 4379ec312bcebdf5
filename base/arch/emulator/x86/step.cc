// Turns the memory's statuses into outcomes.
#include "base/arch/emulator/x86/step.h"

namespace uma::arch {

bool Step::check(uma_status status, VirtualAddress address) {
  if (status == UMA_OK) return true;
  outcome = {.kind = Outcome::Kind::kRefused, .status = status, .address = address};
  return false;
}

bool Step::unsupported(const char* reason) {
  outcome = {.kind = Outcome::Kind::kUnsupported,
             .mnemonic = ZydisMnemonicGetString(instruction.mnemonic),
             .reason = reason};
  return false;
}

bool Step::probe(VirtualAddress address, size_t bytes, bool writing) {
  if (address.value % kPageBytes + bytes <= kPageBytes) return true;
  size_t usable = 0;
  const uma_status status = memory.probe(address, bytes, writing, usable);
  return check(status, address + usable);
}

bool Step::load(void* data, VirtualAddress address, size_t bytes, bool to_update) {
  return probe(address, bytes, false) &&
         check(memory.load(data, address, bytes, to_update), address);
}

bool Step::store(VirtualAddress address, const void* data, size_t bytes, bool updates) {
  return probe(address, bytes, true) && check(memory.store(address, data, bytes, updates), address);
}

}  // namespace uma::arch
