// The instructions that tell the journal of an access. Only a checked program has them.
#pragma once

#include "ptx/memory/staging.h"

namespace uma::ptx {

// Each does nothing unless the program is checked. `model` is as for Journal.

// Before the access: a write with its operands, or a weak read with none.
void record_before(Builder& b, const check::Event& model, const Layout& layout, Address address,
                   const Values& operands = {});

// A strong read is recorded after the access, with what it has found. That instruction reads the
// loaded registers, so the warp waits there for an answer from another node.
class RecordedRead {
 public:
  // Before the access, which may overwrite its address.
  RecordedRead(Builder& b, Address address, const Values& outputs);
  void emit(const check::Event& model, const Layout& layout) const;

 private:
  Builder& b_;
  Address address_;
  Values outputs_;
};

// An event with no address of memory.
void record_event(Builder& b, const check::Event& model);

}  // namespace uma::ptx
