#include "compat/mpi/layer/staging.h"

#include <uma/fabric.h>

#include <climits>

#include "compat/mpi/layer/summary.h"

namespace uma::mpi {
namespace {

// The library's reductions may count on the alignment that the program's buffer has.
constexpr uintptr_t kAlignment = alignof(std::max_align_t);

Typed shifted(const Typed& block, MPI_Count shift) {
  return {offset_by(block.base, shift), block.count, block.type};
}

size_t bytes_received(int code, const MPI_Status& status) {
  int error_class = MPI_SUCCESS;
  int cancelled = 0;
  MPI_Count bytes = 0;
  if (code != MPI_SUCCESS) PMPI_Error_class(code, &error_class);
  PMPI_Test_cancelled(&status, &cancelled);
  if (cancelled != 0 || (error_class != MPI_SUCCESS && error_class != MPI_ERR_TRUNCATE)) return 0;
  PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  return static_cast<size_t>(std::max<MPI_Count>(bytes, 0));
}

}  // namespace

void CountArgument::set(size_t count) const {
  if (wide_ != nullptr) {
    *wide_ = static_cast<MPI_Count>(count);
  } else if (count <= INT_MAX) {
    *narrow_ = static_cast<int>(count);
  } else {
    throw Error{MPI_ERR_COUNT, "a message of 2 GiB or more in fabric memory must be contiguous"};
  }
}

void Staging::add_message(Direction direction, BufferArgument buffer, CountArgument count,
                          MPI_Datatype& type) {
  if (!buffer.may_be_fabric()) return;
  const Typed data(buffer.get(), count.get(), type);
  if (!data.is_in_fabric()) return;
  if (!data.type.dense) {
    count.set(data.bytes());
    type = MPI_PACKED;
  }
  add({direction, {data}, make_buffer(data.bytes()), true, 0});
  buffer.set(stand_ins_.back().memory.get());
}

void Staging::add_blocks(Direction direction, BufferArgument buffer, std::vector<Typed> blocks) {
  std::erase_if(blocks, [](const Typed& block) { return block.count == 0; });
  if (!std::ranges::all_of(blocks, &Typed::valid)) return;
  std::erase_if(blocks, [](const Typed& block) { return block.bytes() == 0; });
  if (std::ranges::none_of(blocks, &Typed::is_in_fabric)) return;
  uintptr_t begin = UINTPTR_MAX;
  uintptr_t end = 0;
  for (const Typed& block : blocks) {
    begin = std::min(begin, block.begin() / kAlignment * kAlignment);
    end = std::max(end, block.end());
  }
  Buffer memory(new (std::nothrow) std::byte[end - begin]);
  if (!memory) {
    throw Error{MPI_ERR_NO_MEM, "cannot stage a fabric buffer whose data spans " +
                                    std::to_string(end - begin) + " bytes"};
  }
  const auto shift = static_cast<MPI_Count>(reinterpret_cast<uintptr_t>(memory.get()) - begin);
  add({direction, std::move(blocks), std::move(memory), false, shift});
  buffer.set(offset_by(buffer.get(), shift));
}

void Staging::add(StandIn stand_in) {
  stand_ins_.push_back(std::move(stand_in));
  device_ = uma_device();
}

bool Staging::needs_status() const {
  return std::ranges::any_of(stand_ins_, [](const StandIn& stand_in) {
    return stand_in.is_packed && (stand_in.direction & kReceived) != 0;
  });
}

void Staging::hold_datatypes() {
  for (StandIn& stand_in : stand_ins_) {
    for (Typed& block : stand_in.blocks) block.type.hold();
  }
}

void Staging::load() const {
  const ActingAs acting(device_);
  for (const StandIn& stand_in : stand_ins_) {
    size_t bytes = 0;
    for (const Typed& block : stand_in.blocks) {
      bytes += block.bytes();
      if ((stand_in.direction & kSent) == 0) continue;
      if (stand_in.is_packed) {
        block.pack(stand_in.memory.get());
      } else {
        block.copy_to(shifted(block, stand_in.shift));
      }
    }
    count_staged_buffer(bytes);
  }
}

void Staging::store(int code, const MPI_Status* status) const {
  const ActingAs acting(device_);
  for (const StandIn& stand_in : stand_ins_) {
    if ((stand_in.direction & kReceived) == 0) continue;
    for (const Typed& block : stand_in.blocks) {
      if (stand_in.is_packed) {
        block.unpack(stand_in.memory.get(), bytes_received(code, *status));
      } else if (code == MPI_SUCCESS) {
        shifted(block, stand_in.shift).copy_to(block);
      }
    }
  }
}

}  // namespace uma::mpi
