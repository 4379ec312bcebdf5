// Serves the memory of a mode whose pages come into the process and are then used natively.
//
// A session has one pager for each such mode, from its start to its end; pagers.cc makes them. A
// pager keeps its state by address, and changes the window only through trap/pages.h.
//
// All but leave() may run in a signal handler, under the rules of access.h. The program's handlers
// are held back only during fault() and revoke(); elsewhere, use SignalsBlocked around a lock. A
// thread that holds one, or that others wait for, sends inside a Port::Aside.
#pragma once

#include "libuma/src/memory/access.h"
#include "libuma/src/memory/page_table.h"

namespace uma::lib {

class Session;
struct Place;
enum class Completion;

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

  // Explicit calls, wrapped I/O and emulated instructions; the last two are Completion::kByMode.
  // They must not trap on the paged side, whose entry need not be open. The other side is local()
  // and pinned, but may fault, so do not touch it with signals blocked. Place::at_home() turns a
  // paged place into one that transfer.h reaches by packets.
  virtual uma_status read(const Place& to, const Place& from, size_t bytes,
                          Completion completion) = 0;
  virtual uma_status write(const Place& to, const Place& from, size_t bytes,
                           Completion completion) = 0;
  virtual uma_status fill(const Place& to, unsigned char value, size_t bytes,
                          Completion completion) = 0;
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
};

// Gives the session's address space its pagers.
void make_pagers(Session& session);

}  // namespace uma::lib
