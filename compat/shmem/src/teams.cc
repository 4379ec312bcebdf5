#include "compat/shmem/src/teams.h"

#include <uma/uma.h>

#include <algorithm>
#include <utility>

#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"
#include "compat/shmem/src/settings.h"

namespace uma::shmem {
namespace {

constexpr long kContextOptions = SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE;

// For the routines that do return an error.
int refuse(const Call& call, const char* reason) {
  if (is_debugging()) call.say("%s", reason);
  return -1;
}

bool is_valid(const shmem_team_config_t* config, long mask) {
  return mask == 0 ||
         (mask == SHMEM_TEAM_NUM_CONTEXTS && config != nullptr && config->num_contexts >= 0);
}

shmem_team_config_t settled(const shmem_team_config_t* config, long mask) {
  return mask != 0 ? *config : shmem_team_config_t{};
}

// `subset` counts within the parent. PEs that are given different ones have none in common.
int split(const Call& call, const Team& parent, Members subset, shmem_team_config_t config,
          shmem_team_t& handle) {
  if (subset.size == 1) subset.stride = 1;
  const int own = subset.index_of(parent.own);
  uma_team fabric = UMA_NO_TEAM;
  const uma_status status =
      uma_team_split(parent.fabric, own >= 0 ? subset.start : -1, own, &fabric);
  if (status == UMA_ERROR_LIMIT) return refuse(call, uma_last_error());
  call.check(status);
  if (own < 0) return 0;
  if (uma_team_size(fabric) != subset.size || uma_team_rank(fabric) != own) {
    call.fail("the PEs of the parent team do not all ask for the same new team");
  }
  const Members members{parent.members.at(subset.start), parent.members.stride * subset.stride,
                        subset.size};
  handle = runtime(call).teams.add({{members, own, fabric}, config});
  return 0;
}

}  // namespace

// shmem_ptr reaches every PE, so the shared team has them all.
Teams::Teams(uma_team world) : last_handle_(reinterpret_cast<uintptr_t>(SHMEM_TEAM_SHARED)) {
  Team all{{{0, 1, uma_team_size(world)}, uma_team_rank(world), world}, {}};
  teams_[SHMEM_TEAM_WORLD] = all;
  require(uma_team_split(world, 0, 0, &all.fabric));
  teams_[SHMEM_TEAM_SHARED] = all;
}

Teams::~Teams() {
  for (const auto& [handle, team] : teams_) {
    if (handle != SHMEM_TEAM_WORLD) uma_team_destroy(team.fabric);
  }
}

Team Teams::at(const Call& call, shmem_team_t handle) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto entry = teams_.find(handle); entry != teams_.end()) return entry->second;
  }
  call.fail("%p is no team, or has been destroyed", static_cast<void*>(handle));
}

shmem_team_t Teams::add(const Team& team) {
  const std::lock_guard lock(mutex_);
  return teams_.emplace(reinterpret_cast<shmem_team_t>(++last_handle_), team).first->first;
}

void Teams::destroy(const Call& call, shmem_team_t handle) {
  call.check(uma_team_destroy(at(call, handle).fabric));
  const std::lock_guard lock(mutex_);
  teams_.erase(handle);
  for (uma_shmem_context& context : contexts_) {
    if (context.team != handle) continue;
    context.team = SHMEM_TEAM_INVALID;
    destroyed_contexts_.push_back(&context);
  }
}

shmem_ctx_t Teams::add_context(const uma_shmem_context& context) {
  const std::lock_guard lock(mutex_);
  if (destroyed_contexts_.empty()) return &contexts_.emplace_back(context);
  shmem_ctx_t reused = destroyed_contexts_.front();
  destroyed_contexts_.pop_front();
  *reused = context;
  return reused;
}

void Teams::destroy_context(shmem_ctx_t context) {
  const std::lock_guard lock(mutex_);
  context->team = SHMEM_TEAM_INVALID;
  destroyed_contexts_.push_back(context);
}

const uma_shmem_context& created_context(const Call& call, shmem_ctx_t context) {
  if (context == SHMEM_CTX_INVALID) call.fail("the context is SHMEM_CTX_INVALID");
  if (context->team == SHMEM_TEAM_INVALID) call.fail("the context or its team has been destroyed");
  return *context;
}

int team_my_pe(const Call& call, shmem_team_t team) {
  return team != SHMEM_TEAM_INVALID ? runtime(call).teams.at(call, team).own : -1;
}

int team_n_pes(const Call& call, shmem_team_t team) {
  return team != SHMEM_TEAM_INVALID ? runtime(call).teams.at(call, team).members.size : -1;
}

int team_get_config(const Call& call, shmem_team_t team, long mask, shmem_team_config_t* config) {
  if (team == SHMEM_TEAM_INVALID) return -1;
  const Team found = runtime(call).teams.at(call, team);
  if (mask == 0) return 0;
  if (mask != SHMEM_TEAM_NUM_CONTEXTS || config == nullptr) {
    return refuse(call, "the mask is unknown, or config is null");
  }
  *config = found.config;
  return 0;
}

int team_translate_pe(const Call& call, shmem_team_t from, int pe, shmem_team_t to) {
  if (from == SHMEM_TEAM_INVALID || to == SHMEM_TEAM_INVALID) return -1;
  Teams& teams = runtime(call).teams;
  const Members source = teams.at(call, from).members;
  return source.has_index(pe) ? teams.at(call, to).members.index_of(source.at(pe)) : -1;
}

int team_split_strided(const Call& call, shmem_team_t parent, int start, int stride, int size,
                       const shmem_team_config_t* config, long mask, shmem_team_t* team) {
  call.out(team, "new_team") = SHMEM_TEAM_INVALID;
  if (parent == SHMEM_TEAM_INVALID) return -1;
  const Team whole = runtime(call).teams.at(call, parent);
  const int64_t last = start + int64_t{stride} * (int64_t{size} - 1);
  if (size < 1 || (stride == 0 && size > 1) || !whole.members.has_index(start) || last < 0 ||
      last >= whole.members.size) {
    return refuse(call, "start, stride and size do not name PEs of the parent team");
  }
  if (!is_valid(config, mask)) return refuse(call, "the configuration is not valid");
  return split(call, whole, {start, stride, size}, settled(config, mask), *team);
}

int team_split_2d(const Call& call, shmem_team_t parent, int xrange,
                  const shmem_team_config_t* row_config, long row_mask, shmem_team_t* row,
                  const shmem_team_config_t* column_config, long column_mask,
                  shmem_team_t* column) {
  call.out(row, "xaxis_team") = SHMEM_TEAM_INVALID;
  call.out(column, "yaxis_team") = SHMEM_TEAM_INVALID;
  if (parent == SHMEM_TEAM_INVALID) return -1;
  const Team whole = runtime(call).teams.at(call, parent);
  if (xrange < 1 || !is_valid(row_config, row_mask) || !is_valid(column_config, column_mask)) {
    return refuse(call, "xrange or a configuration is not valid");
  }
  const int size = whole.members.size;
  const int width = std::min(xrange, size);
  const int x = whole.own % width;
  const int first = whole.own - x;
  if (split(call, whole, {first, 1, std::min(width, size - first)}, settled(row_config, row_mask),
            *row) == 0 &&
      split(call, whole, {x, width, (size - x + width - 1) / width},
            settled(column_config, column_mask), *column) == 0) {
    return 0;
  }
  team_destroy(call, std::exchange(*row, SHMEM_TEAM_INVALID));
  return -1;
}

void team_destroy(const Call& call, shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return;
  if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED) {
    call.fail("a predefined team cannot be destroyed");
  }
  quiet(call);
  runtime(call).teams.destroy(call, team);
}

int team_create_ctx(const Call& call, shmem_team_t team, long options, shmem_ctx_t* context) {
  call.out(context, "ctx") = SHMEM_CTX_INVALID;
  if (team == SHMEM_TEAM_INVALID) return -1;
  if ((options & ~kContextOptions) != 0) return refuse(call, "an option is unknown");
  Teams& teams = runtime(call).teams;
  *context = teams.add_context({teams.at(call, team).members, team});
  return 0;
}

int ctx_create(const Call& call, long options, shmem_ctx_t* context) {
  return team_create_ctx(call, SHMEM_TEAM_WORLD, options, context);
}

void ctx_destroy(const Call& call, shmem_ctx_t context) {
  if (context == SHMEM_CTX_INVALID) return;
  if (context == SHMEM_CTX_DEFAULT) call.fail("the default context cannot be destroyed");
  quiet(call, context);
  runtime(call).teams.destroy_context(context);
}

int ctx_get_team(const Call& call, shmem_ctx_t context, shmem_team_t* team) {
  call.out(team, "team") = SHMEM_TEAM_INVALID;
  if (context == SHMEM_CTX_INVALID) return -1;
  runtime(call);
  *team = context == SHMEM_CTX_DEFAULT ? SHMEM_TEAM_WORLD : created_context(call, context).team;
  return 0;
}

}  // namespace uma::shmem
