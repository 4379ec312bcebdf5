// Modules that are loaded on one GPU, and that resolve each other's external symbols.
#pragma once

#include <optional>

#include "ptx/code/kernel.h"

namespace uma::ptx {

// Where a program keeps its variables and the heap of malloc.
class Storage {
 public:
  virtual ~Storage() = default;
  // Zeroed device memory, aligned to a page, that kernels and this thread may use until release().
  // It may throw.
  virtual std::byte* allocate(size_t bytes, const std::string& name) = 0;
  virtual void release(std::byte* memory) noexcept = 0;
  // Kernels will use that allocation only through malloc.
  virtual void note_heap(std::byte* /*memory*/, size_t /*bytes*/) {}
};

// Any thread may use it. It must outlive its launches. Its calls throw an Error, or what the
// storage throws.
class Program {
 public:
  // If it `is_recorded`, its kernels tell Memory::recorder() what they do.
  explicit Program(Storage& storage, bool is_recorded = false);
  ~Program();

  void add(std::shared_ptr<const Module> module);
  // Puts a variable in memory of the caller's, which has its initial value. Before its first use.
  void bind(const Module& module, std::string_view variable, std::byte* memory);
  // For malloc in kernels: 8 MiB unless this is called before the first.
  void set_heap_bytes(size_t bytes);

  // Null if the module defines none. The first call decodes it. It lasts as long as the program.
  const Kernel* find_kernel(const Module& module, std::string_view name);
  // A global or constant variable. The first use gives it memory, and its initial value.
  std::optional<std::span<std::byte>> find_variable(const Module& module, std::string_view name);

  class Linker;

 private:
  std::unique_ptr<Linker> linker_;
};

}  // namespace uma::ptx
