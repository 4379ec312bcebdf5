// Makes and frees a window's memory.
#include "compat/mpi/layer/window.h"

#include <uma/counters.h>
#include <uma/ranges.h>

#include <array>
#include <cstdio>

#include "base/arch/page.h"
#include "protocol/check/recorder.h"

namespace uma::mpi {
namespace {

constexpr std::array kModeNames{"direct", "posted", "cached", "managed"};
static_assert(UMA_DIRECT == 0 && UMA_POSTED == 1 && UMA_CACHED == 2 && UMA_MANAGED == 3);

// Unlike MPI_Comm_dup, a split runs none of the program's attribute callbacks.
MPI_Comm private_copy(MPI_Comm parent) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(PMPI_Comm_split(parent, 0, 0, &copy));
  PMPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  return copy;
}

size_t room_for(const Window::Part& part, bool is_padded) {
  const auto bytes = static_cast<size_t>(part.bytes);
  return is_padded ? (bytes + kPageBytes - 1) / kPageBytes * kPageBytes : bytes;
}

}  // namespace

std::optional<unsigned> mode_named(std::string_view name) {
  const auto known = std::ranges::find(kModeNames, name);
  if (known == kModeNames.end()) return std::nullopt;
  return known - kModeNames.begin();
}

const char* name_of_mode(unsigned mode) { return kModeNames.at(mode); }

Window::Window(MPI_Comm parent, Part own)
    : comm_(private_copy(parent)), own_unit_(static_cast<int>(own.unit)), holds_(comm_.size) {
  try {
    parts_ = comm_.gather(own);
    check_parts();
    locks_ = static_cast<Locks*>(allocate_at_first_rank(sizeof(Locks) * comm_.size, UMA_DIRECT));
    allocate();
  } catch (...) {
    if (comm_.rank == 0) uma_free(locks_);
    PMPI_Comm_free(&comm_.handle);
    throw;
  }
}

void Window::check_parts() const {
  for (int rank = 0; rank < comm_.size; ++rank) {
    const Part& part = parts_[rank];
    const std::string who = "rank " + std::to_string(rank);
    if (part.bytes < 0) throw Error{MPI_ERR_SIZE, who + " asks for a negative size"};
    if (part.unit <= 0) throw Error{MPI_ERR_DISP, who + "'s displacement unit is not positive"};
    if (part.mode < 0) {
      throw Error{MPI_ERR_INFO_VALUE, who + "'s uma_mode is none of " + kModeChoices};
    }
    if (part.mode != parts_[0].mode) {
      throw Error{MPI_ERR_INFO_VALUE, std::string("rank 0 asks for ") +
                                          name_of_mode(parts_[0].mode) + " memory, but " + who +
                                          " for " + name_of_mode(part.mode)};
    }
  }
}

void Window::allocate() {
  const bool is_padded = std::ranges::all_of(parts_, &Part::is_padded);
  const auto mode = static_cast<unsigned>(parts_[0].mode);
  std::vector<void*> bases(parts_.size());
  if (comm_.join() == Path::kFabric) {
    check(uma_alloc_contiguous(comm_.team, room_for(parts_[comm_.rank], is_padded), mode,
                               bases.data()));
  } else {
    // With the table of teams full, it all lies on one device.
    size_t total = 0;
    for (const Part& part : parts_) {
      if (__builtin_add_overflow(total, room_for(part, is_padded), &total)) total = SIZE_MAX;
    }
    bases[0] = total != 0 ? allocate_at_first_rank(total, mode) : nullptr;
    for (size_t rank = 1; rank < bases.size(); ++rank) {
      const size_t room = room_for(parts_[rank - 1], is_padded);
      bases[rank] = offset_by(bases[rank - 1], static_cast<MPI_Count>(room));
    }
  }
  for (size_t rank = 0; rank < bases.size(); ++rank) {
    parts_[rank].base = bases[rank];
    parts_[rank].is_padded = is_padded ? 1 : 0;
  }
  // By the standard, only a window's own calls publish a store to it.
  if (auto* recorder = uma_recorder(); recorder != nullptr && bases[0] != nullptr) {
    const auto last = static_cast<char*>(bases.back()) - static_cast<char*>(bases[0]);
    recorder->set_mpi_window(bases[0], last + parts_.back().bytes);
    uma_set_name(bases[comm_.rank], "MPI window");
  }
}

void* Window::allocate_at_first_rank(size_t bytes, unsigned flags) const {
  struct {
    void* memory;
    int code;
    char sentence[500];
  } outcome{};
  try {
    if (comm_.rank == 0) check(uma_alloc(uma_device(), bytes, flags, &outcome.memory));
  } catch (const Error& error) {
    outcome.code = error.code;
    std::snprintf(outcome.sentence, sizeof outcome.sentence, "%s", error.sentence.c_str());
  }
  check_mpi(PMPI_Bcast(&outcome, sizeof outcome, MPI_BYTE, 0, comm_.handle));
  if (outcome.code != MPI_SUCCESS) throw Error{outcome.code, outcome.sentence};
  return outcome.memory;
}

void Window::free() {
  if (auto* recorder = uma_recorder()) recorder->set_mpi_window(parts_[0].base, 0);
  uma_status status = UMA_OK;
  if (comm_.team != UMA_NO_TEAM) {
    std::vector<void*> bases(parts_.size());
    std::ranges::transform(parts_, bases.begin(), &Part::base);
    status = uma_free_contiguous(comm_.team, bases.data());
  } else {
    comm_.barrier();
    if (comm_.rank == 0) status = uma_free(parts_[0].base);
  }
  if (comm_.rank == 0 && status == UMA_OK) status = uma_free(locks_);
  PMPI_Comm_free(&comm_.handle);
  check(status);
}

const Window::Part& Window::part(int rank) const {
  if (rank >= 0 && rank < comm_.size) return parts_[rank];
  throw Error{MPI_ERR_RANK, "the window has ranks 0 to " + std::to_string(comm_.size - 1) +
                                ", and no rank " + std::to_string(rank)};
}

std::optional<void*> Window::attribute(int key) {
  Part& own = parts_[comm_.rank];
  if (key == MPI_WIN_BASE) return own.base;
  if (key == MPI_WIN_SIZE) return &own.bytes;
  if (key == MPI_WIN_DISP_UNIT) return &own_unit_;
  return std::nullopt;
}

}  // namespace uma::mpi
