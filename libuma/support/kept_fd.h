// The descriptors that libuma keeps in the program's table, which the program does not know of.
//
// interpose/descriptors.cc makes the program's closes skip them, and moves them away from its dup2.
// A raw system call gets past that, so each file carries a mark that is checked at every use.
// All of it is safe in a signal handler.
#pragma once

#include <utility>

#include "base/fd.h"
#include "libuma/support/interruptions.h"

namespace uma::lib {

struct KeptEntry;

// It has no destructor, for a descriptor that other threads may use while the process exits.
class KeptDescriptor {
 public:
  // Keeps the number from changing. Do not block while one lives.
  class Use {
   public:
    Use() : entry_(nullptr) {}
    ~Use() noexcept(false);

   private:
    friend class KeptDescriptor;
    SignalsDeferred deferred_;
    KeptEntry* entry_;
  };

  constexpr KeptDescriptor() = default;
  // Moves it to a high number, clear of 0 to 2. It is empty if `fd` is, or too many are kept.
  explicit KeptDescriptor(Fd fd);

  explicit operator bool() const { return entry_ != nullptr; }
  // Good until the end of the statement. -1 if it is empty, or the program has closed it.
  int get(Use&& use = Use()) const;
  void close();

 protected:
  KeptEntry* entry_ = nullptr;
};

class KeptFd : public KeptDescriptor {
 public:
  KeptFd() = default;
  explicit KeptFd(Fd fd) : KeptDescriptor(std::move(fd)) {}
  KeptFd(KeptFd&& other) noexcept { std::swap(entry_, other.entry_); }
  KeptFd& operator=(KeptFd&& other) noexcept {
    close();
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~KeptFd() { close(); }
};

// The rest is for the program's calls.

bool is_kept(int number);
// False in the child of a vfork or a bare clone, whose table is not the one that is kept track of.
bool owns_kept_descriptors();
// Moves what is kept at `number` elsewhere, and leaves the number open for dup2 to replace. Returns
// false, with errno set, if no other is free.
bool vacate(int number);
// The lowest that is kept from `first` on, or -1.
int next_kept(unsigned first);
// close_range, which skips nothing.
int close_range_directly(unsigned first, unsigned last, int flags);

}  // namespace uma::lib
