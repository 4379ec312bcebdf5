// Serves the memory of a mode whose pages come into the process and are then used natively.
//
// A process has one pager for each such mode, from uma_init to uma_finalize. A pager keeps its
// state by address, and changes the window only through window/pages.h.
//
// All but the last five may run in a signal handler, under the rules of access.h. The program's
// handlers are held back only during fault() and revoke(); elsewhere, use SignalsBlocked around a
// lock. A thread that holds one, or that others wait for, sends on the nested ring.
#pragma once

#include "base/fd.h"
#include "libuma/vm/place.h"
#include "protocol/program/messages.h"

namespace uma::lib {

// What becomes of an instruction that faulted on paged memory.
enum class Served {
  kRetry,      // the page is there
  kContended,  // it was lost to another thread; emulating is quicker than trying again
  kEmulate,    // it stays where it is
};

class Pager {
 public:
  virtual ~Pager() = default;

  // An instruction touched `address`, which is in bounds and has the right. Another thread may have
  // served the page since. It may be taken away again at any time: the handler emulates an
  // instruction that keeps faulting, so no eviction can starve one.
  //
  // The entry may be revoked meanwhile. Fill a page only under a lock that revoke() takes too, and
  // only if AddressSpace::is_open() was true under it.
  virtual uma_status fault(const Entry& entry, VirtualAddress address, bool write,
                           Served& served) = 0;

  // Explicit calls, wrapped I/O and emulated instructions; the last two are Delivery::kByMode.
  // They must not trap on the paged side, whose entry need not be open. The other side is local()
  // and pinned, but may fault, so do not touch it with signals blocked. Place::at_home() turns a
  // paged place into one that transfer.h reaches by packets.
  virtual uma_status read(const Place& to, const Place& from, size_t bytes, Delivery delivery) = 0;
  virtual uma_status write(const Place& to, const Place& from, size_t bytes, Delivery delivery) = 0;
  virtual uma_status fill(const Place& to, unsigned char value, size_t bytes,
                          Delivery delivery) = 0;
  virtual uma_status atomic(const Place& place, AtomicOp op, size_t bytes, const void* operand,
                            const void* expected, void* old) = 0;

  // An open entry has left the page table: it was freed, lost, forgotten or replaced. Its pages are
  // still readable, and are dropped after this returns. The address space is locked meanwhile, and
  // the caller may be the service thread.
  virtual void revoke(const Entry& entry) = 0;

  // Before posted writes are completed, so it may post more.
  virtual uma_status release() { return UMA_OK; }
  virtual void acquire() {}
  // At uma_finalize after the features have ended, or at exit, when other threads may still run. A
  // release follows.
  virtual uma_status leave() { return UMA_OK; }

  // For the service thread, and a pager whose node tells it what to do. The first is called when
  // no notice has come for a while. `file` is what came with the notice.
  virtual void watch_node() {}
  virtual uma_status obey(const program::Notice& /*notice*/, Fd /*file*/) { return UMA_OK; }
  virtual void lose_node() {}
  // In a forked child, which must not keep the node's memory alive.
  virtual void close_files() {}
};

}  // namespace uma::lib
