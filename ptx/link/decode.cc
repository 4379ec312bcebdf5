#include "ptx/link/decode.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "ptx/alu/alu.h"
#include "ptx/control/control.h"
#include "ptx/memory/memory_opcodes.h"
#include "ptx/passes/passes.h"

namespace uma::ptx {
namespace {

constexpr size_t kMaxStatements = 4 << 20;
constexpr uint32_t kMaxFrameBytes = 16 * kMiB;

struct InstructionSet {
  InstructionSet() {
    for (const auto family :
         {integer_opcodes, bit_opcodes, comparison_opcodes, conversion_opcodes, move_opcodes,
          load_store_opcodes, atomic_opcodes, multimem_opcodes, fence_opcodes, mbarrier_opcodes,
          async_copy_opcodes, flow_opcodes, barrier_opcodes, warp_opcodes}) {
      general.merge(family());
    }
  }

  Builder::Lowering find(const Statement& statement) const {
    const auto is_float = [](std::string_view modifier) {
      const std::optional<Type> type = find_type(modifier);
      return type && !type->is_integer();
    };
    if (const auto found = of_floats.find(statement.name);
        found != of_floats.end() && std::ranges::any_of(statement.modifiers, is_float)) {
      return found->second;
    }
    const auto found = general.find(statement.name);
    return found != general.end() ? found->second : nullptr;
  }

  Opcodes general;
  Opcodes of_floats = float_opcodes();
};

Draft draft_of(Routine& routine, OuterSymbols& symbols) {
  // It is never destroyed, because kernels may outlast main.
  static const InstructionSet& instructions = *new InstructionSet;
  Builder builder(routine, symbols);
  BodyParser parser(*routine.module, *routine.function);
  Statement statement;
  for (size_t count = 0; parser.next(statement); ++count) {
    if (count == kMaxStatements)
      builder.fail(fmt::format("a function may have {} statements", kMaxStatements));
    builder.add(statement,
                statement.kind == Statement::kInstruction ? instructions.find(statement) : nullptr);
  }
  return builder.finish(instructions.general.at("ret"));
}

}  // namespace

void decode_body(Routine& routine, OuterSymbols& symbols) {
  routine.details.clear();
  Draft draft = draft_of(routine, symbols);
  order_blocks(draft);
  find_waits(draft);
  guard_selected_reads(draft);
  mark_watchers(draft);
  if (routine.function->is_kernel) {
    hoist_invariants(draft);
    fold_indexes(draft);
  }
  drop_unused(draft);
  const uint32_t frame_bytes = allocate_registers(draft);
  if (frame_bytes > kMaxFrameBytes)
    throw_error(routine.module->name, routine.function->line,
                "too many registers are live at once");
  routine.register_lines = frame_bytes / sizeof(RegisterLine) + 1;
  routine.restart = draft.prologue.size();
  routine.code = flatten(std::move(draft));
}

}  // namespace uma::ptx
