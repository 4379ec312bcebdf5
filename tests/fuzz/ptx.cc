// PTX: any text is refused with an error that has its line, or is decoded.
//
// An input that is no module is taken as a kernel's body, so that most inputs reach an instruction.
#include <list>

#include "ptx/link/program.h"
#include "tests/fuzz/fuzz.h"

namespace uma {
namespace {

class SmallStorage : public ptx::Storage {
 public:
  std::byte* allocate(size_t bytes, const std::string& /*name*/) override {
    if (bytes > kMiB) throw std::bad_alloc();
    return blocks_.emplace_back(bytes).data();
  }
  void release(std::byte* /*memory*/) noexcept override {}

 private:
  std::list<std::vector<std::byte>> blocks_;
};

void decode_all(std::string text) {
  SmallStorage storage;
  ptx::Program program(storage);
  const auto module = ptx::Module::parse(std::move(text), "ptx");
  program.add(module);
  for (const auto& [name, variable] : module->variables) program.find_variable(*module, name);
  for (const auto& [name, function] : module->functions) program.find_kernel(*module, name);
}

}  // namespace

void fuzz(Bytes input) {
  std::string text(text_in(input));
  if (!text.starts_with(".version")) {
    text =
        ".version 8.8 .target sm_90 .extern .func f(); .entry k(.param .b64 x) { .reg .b16 h<4>;"
        ".reg .b32 r<4>; .reg .b64 d<4>; .reg .b128 q; .reg .pred p<4>; " +
        text + "\n}";
  }
  try {
    decode_all(std::move(text));
  } catch (const ptx::Error& refusal) {
    const std::string_view sentence = refusal.what();
    UMA_ASSERT(sentence.starts_with("ptx:") && sentence[4] >= '1' && sentence[4] <= '9');
  } catch (const std::bad_alloc&) {
    // A variable does not fit the GPU.
    return;
  }
}

}  // namespace uma
