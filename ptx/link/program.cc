#include "ptx/link/program.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "base/bytes.h"
#include "ptx/control/control.h"
#include "ptx/link/decode.h"
#include "ptx/link/namespace.h"
#include "ptx/link/variables.h"

namespace uma::ptx {
namespace {

constexpr uint64_t kCodeStride = 16;

// "ns::scale<float>" from the mangled "void ns::scale<float>(float*, int)".
std::string plain_name(std::string_view symbol) {
  const std::string mangled(symbol);
  const std::unique_ptr<char, decltype(&free)> text(
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)
                                : nullptr,
      free);
  std::string_view name = text != nullptr ? text.get() : symbol;
  for (int depth = name.ends_with(')') ? 0 : -1; depth >= 0 && !name.empty();) {
    depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
    name.remove_suffix(1);
    if (depth == 0) break;
  }
  return std::string(name.substr(name.starts_with("void ") ? 5 : 0));
}

bool is_dynamic_shared(const Variable& variable) { return variable.bytes == 0; }

// A declaration is known by where its name is in the text, whoever has parsed it.
using DeclarationKey = const char*;
DeclarationKey key_of(const Variable& variable) { return variable.name.data(); }

}  // namespace

class Program::Linker : public Services {
 public:
  Linker(Storage& storage, bool is_recorded)
      : memory(storage, is_recorded), is_recorded_(is_recorded) {}

  void decode(Routine& routine) override {
    const std::lock_guard lock(mutex);
    decode_for(routine, nullptr);
  }
  Routine* find_routine(uint64_t address) override {
    const std::lock_guard lock(mutex);
    const uint64_t index = (address - kCodeWindow) / kCodeStride;
    return index < routines_.size() && routines_[index].address == address ? &routines_[index]
                                                                           : nullptr;
  }
  uint64_t allocate(uint64_t bytes) override {
    const std::lock_guard lock(mutex);
    return memory.allocate(bytes);
  }
  bool free(uint64_t address) override {
    const std::lock_guard lock(mutex);
    return memory.free(address);
  }

  // The caller of the rest holds the mutex.
  const Kernel& kernel_of(const Definition& definition) {
    std::unique_ptr<Kernel>& known = kernels_[definition.function];
    if (known != nullptr) return *known;
    auto kernel = std::make_unique<Kernel>(
        Kernel{definition.module, definition.function, plain_name(definition.function->name)});
    lay_out_shared(*kernel, definition);
    kernel->routine = &routine_of(definition);
    decode_for(*kernel->routine, kernel.get());
    for (const auto [offset, bytes] : kernel->routine->parameters) {
      kernel->parameters.push_back({offset, bytes});
      kernel->parameter_bytes = offset + bytes;
    }
    return *(known = std::move(kernel));
  }

  // Variables may point to each other in chains of any length, so this does not recurse.
  std::byte* address_of(const Module& module, const Variable& variable) {
    std::vector<Definition> fresh;
    try {
      std::byte* address = place(module, variable, fresh);
      for (size_t done = 0; done < fresh.size(); ++done) initialize(Definition(fresh[done]), fresh);
      return address;
    } catch (...) {
      for (const Definition& each : fresh) placed.erase(key_of(*each.variable));
      throw;
    }
  }

  std::mutex mutex;
  Namespace names;
  ProgramMemory memory;
  std::unordered_map<DeclarationKey, std::byte*> placed;

 private:
  // What one function's body sees. `kernel` is set if it is that kernel's own.
  class View : public OuterSymbols {
   public:
    View(Linker& linker, const Module& module, const Kernel* kernel)
        : linker_(linker), module_(module), kernel_(kernel) {}

    std::optional<Symbol> find(std::string_view name) override {
      const Definition found = linker_.names.resolve(module_, name);
      if (found.variable != nullptr) return symbol_of(*found.module, *found.variable);
      if (found.function == nullptr) return std::nullopt;
      Routine& routine = linker_.routine_of(found);
      return Symbol{.kind = Symbol::kFixed, .value = routine.address, .routine = &routine};
    }
    Symbol place(const Variable& variable) override { return symbol_of(module_, variable); }

   private:
    Symbol symbol_of(const Module& module, const Variable& variable) {
      if (variable.space != Space::kShared)
        return {Symbol::kFixed, reinterpret_cast<uint64_t>(linker_.address_of(module, variable))};
      if (is_dynamic_shared(variable)) return {Symbol::kDynamicShared, 0, Space::kShared};
      const uint32_t number = linker_.shared_number(variable);
      if (kernel_ == nullptr || number >= kernel_->shared_offsets.size())
        return {Symbol::kSharedByKernel, number, Space::kShared};
      return {Symbol::kFixed, kernel_->shared_offsets[number], Space::kShared};
    }

    Linker& linker_;
    const Module& module_;
    const Kernel* kernel_;
  };

  Routine& routine_of(const Definition& definition) {
    Routine*& known = routines_by_function_[definition.function];
    if (known != nullptr) return *known;
    known = &routines_.emplace_back();
    known->services = this;
    known->module = definition.module;
    known->function = definition.function;
    known->is_recorded = is_recorded_;
    known->address = kCodeWindow + kCodeStride * (routines_.size() - 1);
    return *known;
  }

  void decode_for(Routine& routine, const Kernel* kernel) {
    if (routine.is_decoded) return;
    const Function& function = *routine.function;
    if (function.body.data() != nullptr) {
      View view(*this, *routine.module, kernel);
      decode_body(routine, view);
    } else {
      routine.builtin = find_system_call(function.name);
      if (!routine.builtin) routine.builtin = find_math_function(function.name);
      if (!routine.builtin) fail_undefined(*routine.module, function.line, function.name);
    }
    routine.is_decoded = true;
  }

  [[noreturn]] static void fail_undefined(const Module& module, uint32_t line,
                                          std::string_view name) {
    throw_error(
        module.name, line,
        quoted(plain_name(name)) + " is not implemented, and no module of the program defines it");
  }

  uint32_t shared_number(const Variable& variable) {
    return shared_numbers_.try_emplace(key_of(variable), shared_numbers_.size()).first->second;
  }

  void lay_out_shared(Kernel& kernel, const Definition& definition) {
    std::vector<const Variable*> variables = names.shared_variables_of(definition);
    std::ranges::stable_sort(variables, std::greater{}, &Variable::alignment);
    uint64_t end = 0;
    uint32_t dynamic_alignment = 16;
    for (const Variable* variable : variables) {
      if (is_dynamic_shared(*variable)) {
        dynamic_alignment = std::max(dynamic_alignment, variable->alignment);
        continue;
      }
      const uint32_t number = shared_number(*variable);
      if (number >= kernel.shared_offsets.size())
        kernel.shared_offsets.resize(number + 1, kMaxSharedBytes / 2);
      kernel.shared_offsets[number] = round_up(end, variable->alignment);
      end = kernel.shared_offsets[number] + variable->bytes;
      if (end > kMaxSharedBytes / 4) {
        throw_error(kernel.module->name, kernel.function->line,
                    fmt::format("{} has more than 4 MiB of shared variables", quoted(kernel.name)));
      }
    }
    kernel.shared_bytes = end;
    kernel.dynamic_shared_offset = round_up(end, dynamic_alignment);
  }

  std::byte* place(const Module& module, const Variable& variable, std::vector<Definition>& fresh) {
    if (const auto known = placed.find(key_of(variable)); known != placed.end())
      return known->second;
    if (variable.linkage == Linkage::kExternal)
      fail_undefined(module, variable.line, variable.name);
    std::byte* address = memory.place(variable);
    fresh.push_back({&module, nullptr, &variable});
    return placed[key_of(variable)] = address;
  }

  void initialize(const Definition& definition, std::vector<Definition>& fresh) {
    const Variable& variable = *definition.variable;
    std::vector<std::byte> value = variable.initial;
    for (const Variable::Reference& reference : variable.references) {
      const Definition target = names.resolve(*definition.module, reference.symbol);
      if (target.function == nullptr &&
          (target.variable == nullptr || target.variable->space == Space::kShared))
        throw_error(definition.module->name, variable.line,
                    quoted(reference.symbol) + " has no fixed address");
      const uint64_t address =
          target.function != nullptr
              ? routine_of(target).address
              : reinterpret_cast<uint64_t>(place(*target.module, *target.variable, fresh));
      const uint64_t part = (address + reference.addend) >> 8 * reference.first_byte;
      std::memcpy(&value[reference.offset], &part, reference.bytes);
    }
    std::ranges::copy(value, placed.at(key_of(variable)));
  }

  const bool is_recorded_;
  std::deque<Routine> routines_;
  std::unordered_map<const Function*, Routine*> routines_by_function_;
  std::unordered_map<const Function*, std::unique_ptr<Kernel>> kernels_;
  std::unordered_map<DeclarationKey, uint32_t> shared_numbers_;
};

Program::Program(Storage& storage, bool is_recorded)
    : linker_(std::make_unique<Linker>(storage, is_recorded)) {}
Program::~Program() = default;

void Program::add(std::shared_ptr<const Module> module) {
  const std::lock_guard lock(linker_->mutex);
  linker_->names.add(std::move(module));
}

void Program::bind(const Module& module, std::string_view variable, std::byte* memory) {
  const std::lock_guard lock(linker_->mutex);
  if (const Variable* found = linker_->names.resolve(module, variable).variable)
    linker_->placed.try_emplace(key_of(*found), memory);
}

void Program::set_heap_bytes(size_t bytes) {
  const std::lock_guard lock(linker_->mutex);
  linker_->memory.heap_bytes = bytes;
}

const Kernel* Program::find_kernel(const Module& module, std::string_view name) {
  const std::lock_guard lock(linker_->mutex);
  const Definition found = linker_->names.resolve(module, name);
  const bool is_kernel = found.function != nullptr && found.function->is_kernel &&
                         found.function->body.data() != nullptr;
  return is_kernel ? &linker_->kernel_of(found) : nullptr;
}

std::optional<std::span<std::byte>> Program::find_variable(const Module& module,
                                                           std::string_view name) {
  const std::lock_guard lock(linker_->mutex);
  const Definition found = linker_->names.resolve(module, name);
  if (found.variable == nullptr || found.variable->space == Space::kShared) return std::nullopt;
  return std::span(linker_->address_of(*found.module, *found.variable), found.variable->bytes);
}

}  // namespace uma::ptx
