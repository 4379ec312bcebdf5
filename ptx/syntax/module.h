// What one PTX text declares. The bodies of functions stay text until they are first called.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace uma::ptx {

inline constexpr size_t kMaxModuleBytes = size_t{1} << 30;

// The text is wrong, too large, or uses what is not implemented. It reads "NAME:LINE: sentence".
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Space : uint8_t { kGeneric, kGlobal, kConstant, kShared, kLocal, kParameter, kRegister };
enum class Linkage : uint8_t { kInternal, kVisible, kWeak, kExternal };

struct Variable {
  // A part of the initial value that is the address of a variable or a function.
  struct Reference {
    uint64_t offset;
    std::string_view symbol;
    int64_t addend;
    uint8_t first_byte;  // of the address
    uint8_t bytes;
  };

  std::string_view name;
  Space space = Space::kGlobal;
  Linkage linkage = Linkage::kInternal;
  uint64_t bytes = 0;  // 0 for an array of no stated size
  uint32_t alignment = 1;
  uint32_t line = 0;
  std::vector<std::byte> initial;  // the rest is zero
  std::vector<Reference> references;
};

using Extent3 = std::array<uint32_t, 3>;

struct Function {
  std::string_view name;
  bool is_kernel = false;
  Linkage linkage = Linkage::kInternal;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::string_view body;  // between its braces; null if it is only declared
  uint32_t line = 0;      // where that starts
  // Each is all zeros unless the text gives it.
  Extent3 max_threads{};
  Extent3 required_threads{};
  Extent3 required_cluster{};
  uint32_t max_registers = 0;
};

// It never changes, so threads and programs may share it.
class Module {
 public:
  // `name` is for messages. Throws an Error.
  static std::shared_ptr<const Module> parse(std::string text, std::string name);
  // The same with no copy, for text that outlives the module.
  static std::shared_ptr<const Module> parse_in_place(std::string_view text, std::string name);

  // Null if there is none. A definition hides a declaration.
  const Function* find_function(std::string_view symbol) const;
  const Variable* find_variable(std::string_view symbol) const;

  std::string name;
  unsigned target = 0;              // 90 for sm_90
  bool is_target_specific = false;  // as sm_90a is: it runs on no later GPU
  std::unordered_map<std::string_view, Function> functions;
  std::unordered_map<std::string_view, Variable> variables;
  std::map<uint32_t, std::string> files;  // of the source, by their numbers in `.loc`

 private:
  std::string text_;
};

}  // namespace uma::ptx
