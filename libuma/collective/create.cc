// uma_team_create: a team of threads that meet by other means than the fabric.
#include <uma/interop.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>

#include "libuma/collective/team.h"
#include "libuma/device/process.h"

namespace uma::lib {
namespace {

struct Introduction {
  uint64_t domain;
  uint64_t nonce;  // rank 0's names the team
  uint32_t rank;
  collective::Place place;
};

struct Outcome {
  uma_status status;
  char sentence[188];
};

// Equal in processes that are on one fabric and one channel.
uint64_t domain_of(const Process& process) {
  const char* setting = std::getenv("UMA_CHANNEL");
  const std::string_view channel = setting != nullptr ? setting : "";
  uint64_t hash = channel.empty() ? geteuid() : 0;
  for (const char letter : channel) hash = collective::mix(hash, static_cast<uint8_t>(letter));
  for (const uint8_t byte : process.fabric().cluster) hash = collective::mix(hash, byte);
  return hash;
}

class Founding {
 public:
  Founding(Process& process, uint32_t rank, uint32_t size, uma_exchange exchange, void* argument)
      : process_(process), rank_(rank), size_(size), exchange_(exchange), argument_(argument) {}

  uma_status run(uma_team& handle) {
    std::unique_ptr<Team> team;
    UMA_TRY(introduce(team));
    uma_status own = check_route(*team);
    if (own == UMA_OK) own = team->open();
    // From here on every node knows the team, and so can tell of a rank that exits.
    const uma_status status = share(own);
    if (status == UMA_OK) {
      handle = add_team(std::move(team));
    } else if (own == UMA_OK) {
      team->leave();
    }
    return status;
  }

 private:
  template <class T>
  uma_status gather(const T& own, std::vector<T>& all) {
    all.resize(size_);
    const int result = exchange_(all.data(), &own, sizeof own, argument_);
    if (result == 0) return UMA_OK;
    return fail(UMA_ERROR_SYSTEM, "uma_team_create: the exchange failed with %d", result);
  }

  uma_status introduce(std::unique_ptr<Team>& team) {
    std::random_device random;
    const Introduction own{domain_of(process_),
                           collective::mix(random(), random()),
                           rank_,
                           {static_cast<uint16_t>(process_.rank()), process_.fabric().node}};
    std::vector<Introduction> all;
    UMA_TRY(gather(own, all));
    std::vector<collective::Place> places;
    std::map<uint16_t, uint16_t> seats_of;
    for (uint32_t rank = 0; rank < size_; ++rank) {
      if (all[rank].rank != rank) {
        return fail(UMA_ERROR_MISMATCH, "uma_team_create: the exchange has rank %u in place %u",
                    all[rank].rank, rank);
      }
      if (all[rank].domain != all[0].domain) {
        return fail(UMA_ERROR_NO_ROUTE,
                    "ranks 0 and %u of the new team are on different fabrics or channels", rank);
      }
      places.push_back(all[rank].place);
      places.back().ordinal = seats_of[places.back().job_rank]++;
    }
    team = std::make_unique<Team>(process_, TeamId{all[0].nonce}, rank_, std::move(places));
    return UMA_OK;
  }

  // Nodes that all reach one node reach each other.
  uma_status check_route(const Team& team) {
    const program::RouteRecord route{team.places[rank_].node, team.places[0].node};
    const uma_status status = process_.queue().call(RecordKind::kRoute, {bytes_of(route)});
    return status == UMA_OK ? UMA_OK
                            : fail_while(status, "a team stays within one clique and partition");
  }

  uma_status share(uma_status status) {
    Outcome own{status, {}};
    if (status != UMA_OK) std::snprintf(own.sentence, sizeof own.sentence, "%s", last_sentence());
    std::vector<Outcome> all;
    UMA_TRY(gather(own, all));
    const auto first = std::ranges::find_if(all, [](auto& each) { return each.status != UMA_OK; });
    if (first == all.end()) return UMA_OK;
    return fail(first->status, "rank %td of the new team cannot join it: %s", first - all.begin(),
                first->sentence);
  }

  Process& process_;
  uint32_t rank_;
  uint32_t size_;
  uma_exchange exchange_;
  void* argument_;
};

}  // namespace
}  // namespace uma::lib

using namespace uma::lib;

uma_status uma_team_create(int rank, int size, uma_exchange exchange, void* argument,
                           uma_team* team) {
  if (team == nullptr || exchange == nullptr) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "uma_team_create: team or exchange is null");
  }
  *team = UMA_NO_TEAM;
  if (rank < 0 || rank >= size) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "uma_team_create: there is no rank %d of %d", rank,
                size);
  }
  if (static_cast<uint32_t>(size) > uma::collective::kMaxTeamRanks) {
    return fail(UMA_ERROR_LIMIT, "a team has at most %u ranks, not %d",
                uma::collective::kMaxTeamRanks, size);
  }
  return with_process([&](Process& process) {
    return Founding(process, rank, size, exchange, argument).run(*team);
  });
}
