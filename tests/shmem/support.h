// What the rank tests of OpenSHMEM share.
#pragma once

#include <gtest/gtest.h>
#include <shmem.h>

namespace uma::test {

// Every test starts the library afresh, as a program would.
class Shmem : public testing::Test {
 protected:
  void SetUp() override {
    int provided = 0;
    ASSERT_EQ(shmem_init_thread(thread_level(), &provided), 0);
    ASSERT_EQ(provided, thread_level());
    me_ = shmem_my_pe();
    pes_ = shmem_n_pes();
    next_ = (me_ + 1) % pes_;
    previous_ = (me_ + pes_ - 1) % pes_;
  }
  void TearDown() override {
    if (!HasFailure()) shmem_finalize();
  }
  virtual int thread_level() const { return SHMEM_THREAD_SINGLE; }

  template <class T>
  static T* zeroed(size_t count) {
    return static_cast<T*>(shmem_calloc(count, sizeof(T)));
  }

  int me_ = 0;
  int pes_ = 0;
  int next_ = 0;
  int previous_ = 0;
};

class ShmemThreads : public Shmem {
  int thread_level() const override { return SHMEM_THREAD_MULTIPLE; }
};

}  // namespace uma::test
