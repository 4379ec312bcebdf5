// Calling an owner back, when the owner may destroy the caller or replace its handlers meanwhile.
#pragma once

#include <memory>
#include <utility>

namespace uma {

// `Handlers` is a struct of std::function members, any of which may be empty.
template <class Handlers>
class Callbacks {
 public:
  explicit Callbacks(Handlers handlers = {}) { set(std::move(handlers)); }
  ~Callbacks() { *alive_ = false; }
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;

  void set(Handlers handlers) { handlers_ = std::make_shared<const Handlers>(std::move(handlers)); }
  const Handlers* operator->() const { return handlers_.get(); }

  // Returns false if the call destroyed this object: the caller must then touch none of its own.
  template <class Function, class... Arguments>
  bool call(Function Handlers::* handler, Arguments&&... arguments) {
    const auto handlers = handlers_;
    return survives([&] {
      if (const Function& function = (*handlers).*handler) {
        function(std::forward<Arguments>(arguments)...);
      }
    });
  }

  // The same for any code that may reach the owner.
  template <class Work>
  bool survives(const Work& work) {
    const auto alive = alive_;
    work();
    return *alive;
  }

 private:
  std::shared_ptr<const Handlers> handlers_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

}  // namespace uma
