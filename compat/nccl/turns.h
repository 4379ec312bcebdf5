// Lets threads take turns in the order in which the turns were handed out.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

namespace uma::nccl {

class Turns {
 public:
  // It ends when it is destroyed, whether or not it has come.
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) {
      const std::lock_guard lock(turns_.mutex_);
      number_ = turns_.next_++;
      turns_.open_.insert(number_);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(turns_.mutex_);
      turns_.open_.erase(number_);
      turns_.changed_.notify_all();
    }

    void await() const {
      std::unique_lock lock(turns_.mutex_);
      turns_.changed_.wait(
          lock, [this] { return turns_.is_lifted_ || *turns_.open_.begin() == number_; });
    }

   private:
    Turns& turns_;
    uint64_t number_;
  };

  std::shared_ptr<Turn> take() { return std::make_shared<Turn>(*this); }

  // Nobody waits from now on.
  void lift() {
    const std::lock_guard lock(mutex_);
    is_lifted_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t next_ = 0;
  std::set<uint64_t> open_;
  bool is_lifted_ = false;
};

}  // namespace uma::nccl
