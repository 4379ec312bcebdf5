// The real directory, holders and streams on a seeded network that loses, repeats and reorders.
// Every read, native or remote, is compared with the one true memory. A failure names its seed.
#include <gtest/gtest.h>

#include <random>

#include "protocol/coherence/directory.h"
#include "protocol/coherence/holder.h"

namespace uma::coherence {
namespace {

constexpr NodeId kNodes = 5;
constexpr NodeId kHome = 0;
constexpr NodeId kPool = 4;
constexpr BlockIndex kBlocks = 3;
constexpr Description kDescription{2 * kBlockBytes + kPageBytes};
constexpr AllocationId kId{7};

class World;

uint64_t word_in(Bytes bytes) {
  uint64_t word = 0;
  return Reader(bytes).read(word) ? word : 0;
}

// A node with one program, whose blocks are one word each. The program gives a block up late.
class Site : public Shelf, public LossyNetwork {
 public:
  Site(World& world, NodeId id);

  Epoch epoch_of(NodeId node) const override { return Epoch{node + 1U}; }
  void send(NodeId node, unsigned detour, Buffer packet) override;

  void withdraw(BlockIndex block, bool /*ahead*/, std::function<void()> done) override {
    notices.emplace_back(block, std::move(done));
  }
  bool read(BlockIndex block, MutableBytes data) override {
    std::memcpy(data.data(), &words[block], sizeof(uint64_t));
    return true;
  }
  void keep(BlockIndex block, const Arrival& arrival) override {
    if (!arrival.data.empty()) words[block] = word_in(arrival.data);
  }
  std::string take(BlockIndex block, const Arrival& arrival, bool last_resort) override;
  void drop(BlockIndex block) override { words[block] = 0; }
  uma_status perform(BlockIndex block, Bytes operation, MutableBytes result) override;
  Location where(BlockIndex /*block*/) const override { return {.tier = Location::kHbm}; }

  World& world;
  PortId port;
  Exchange exchange;
  std::shared_ptr<Holder> holder;
  std::array<uint64_t, kBlocks> words{};
  std::array<Right, kBlocks> mapped{};
  std::array<bool, kBlocks> fetching{};
  std::deque<std::pair<BlockIndex, std::function<void()>>> notices;
  size_t open_calls = 0;
  bool alive = true;
};

class World : public Directory::FabricView {
 public:
  explicit World(unsigned seed) : random_(seed) {
    for (NodeId node = 0; node < kNodes; ++node) sites.emplace_back(*this, node);
    directory = std::make_shared<Directory>(sites[kHome].exchange, *this, kId, kDescription);
    for (const Site& site : sites) directory->add_site(site.port);
  }

  TimePoint now() const override { return now_; }
  PortId site_of(PortId device) const override { return device; }
  bool is_pool(PortId site) const override { return site.node() == kPool; }
  std::vector<PortId> pools() const override { return {PortId::of(kPool)}; }

  unsigned draw(unsigned count) { return random_() % count; }
  void carry(NodeId to, Buffer packet) { packets_.emplace_back(to, std::move(packet)); }

  void storm(unsigned steps) {
    for (unsigned i = 0; i < steps && !testing::Test::HasFailure(); ++i) {
      Site& site = sites[draw(kNodes)];
      if (site.alive && draw(3) == 0) act(site, draw(kBlocks));
      turn(true);
    }
  }

  // With no more losses, every call ends.
  void settle() {
    const auto busy = [](Site& site) { return site.alive && site.open_calls != 0; };
    for (unsigned i = 0; std::ranges::any_of(sites, busy) || directory->busy() || !news_.empty();) {
      ASSERT_LT(++i, 100'000U) << "no progress";
      turn(false);
    }
  }

  // Each of the others hears of it in its own time.
  void kill(NodeId node) {
    sites[node].alive = false;
    for (const Site& site : sites) {
      if (site.alive) news_.emplace_back(site.port.node(), node);
    }
  }

  // `status` is set when it ends.
  void fetch(Site& site, BlockIndex block, Right right, uint16_t flags,
             uma_status* status = nullptr) {
    if (std::exchange(site.fetching[block], true)) return;
    ++site.open_calls;
    site.holder->ask(
        {.kind = Kind::kFetch, .right = right, .flags = flags, .device = site.port, .block = block},
        [this, &site, block, status](const ReceivedMessage& answer) {
          site.fetching[block] = false;
          end_call(site, answer);
          if (status != nullptr) *status = answer.status();
          if (!answer.ok() || answer.message.has(kRemote)) return;
          site.mapped[block] = site.holder->right(block);
          EXPECT_EQ(site.words[block], truth[block]);
        });
  }

  void add(Site& site, BlockIndex block) {
    struct {
      Operation operation;
      uint64_t operand;
    } const body{{{block * kBlockBytes}, {}, sizeof(uint64_t), Opcode::kAtomic}, 1};
    ++site.open_calls;
    site.holder->access(block, site.port, bytes_of(body),
                        [this, &site](const ReceivedMessage& answer) {
                          end_call(site, answer);
                          answered_adds += answer.ok() ? 1 : 0;
                        });
  }

  std::deque<Site> sites;
  std::shared_ptr<Directory> directory;
  std::array<uint64_t, kBlocks> truth{};
  uint64_t performed_adds = 0;
  uint64_t answered_adds = 0;

 private:
  void end_call(Site& site, const ReceivedMessage& answer) {
    --site.open_calls;
    const bool all_alive = std::ranges::all_of(sites, &Site::alive);
    EXPECT_TRUE(answer.ok() || answer.status() == UMA_ERROR_OUT_OF_MEMORY ||
                (!all_alive && answer.status() == UMA_ERROR_POISONED))
        << answer.sentence();
  }

  void ask(Site& site, const Message& message, Bytes body = {}) {
    ++site.open_calls;
    site.holder->ask(
        message, [this, &site](const ReceivedMessage& answer) { end_call(site, answer); }, body);
  }

  void act(Site& site, BlockIndex block) {
    if (site.mapped[block] != Right::kNone) {
      EXPECT_EQ(site.words[block], truth[block]);
    }
    if (site.mapped[block] == Right::kWrite) site.words[block] = truth[block] = random_();
    if (site.open_calls >= 3) return;
    const unsigned choice = draw(site.port.node() == kPool ? 1 : 16);
    if (choice < 2) {
      constexpr std::array<uint16_t, 3> kFlags = {0, kIfDuplicate, kAnywhere};
      ask(site, {.kind = Kind::kEvict, .flags = kFlags[draw(3)], .block = block});
    } else if (choice < 3) {
      const Counsel counsel{Counsel::What(draw(3)), draw(3) == 0, sites[draw(kNodes)].port};
      ask(site, {.kind = Kind::kAdvise, .block = block, .count = 1}, bytes_of(counsel));
    } else if (choice < 4) {
      ask(site, {.kind = Kind::kLocate, .block = block});
    } else if (choice < 7) {
      add(site, block);
    } else {
      constexpr std::array<uint16_t, 6> kFlags = {0, 0, 0, kAhead, kForced, kNoFirstTouch};
      fetch(site, block, draw(2) == 0 ? Right::kRead : Right::kWrite, kFlags[draw(6)]);
    }
  }

  void deliver(bool hostile) {
    if (packets_.empty()) return;
    const auto chosen = packets_.begin() + (hostile && draw(20) == 0 ? draw(packets_.size()) : 0);
    const auto [to, packet] = *chosen;
    if (!hostile || draw(20) != 0) packets_.erase(chosen);
    Reader reader(packet.bytes());
    PacketHeader header{};
    ASSERT_TRUE(reader.read(header));
    if (hostile && draw(20) == 0) {
      if (draw(2) == 0) sites[header.source.node()].exchange.streams().replay(to);
    } else if (sites[to].alive) {
      sites[to].exchange.streams().receive(header, reader.rest());
    }
  }

  void turn(bool hostile) {
    deliver(hostile);
    now_ += 1ms;
    Site& site = sites[draw(kNodes)];
    if (site.alive) {
      site.exchange.deliver_local();
      if (draw(4) == 0) site.exchange.streams().tick(now_ += draw(2) * 20ms);
    }
    if (site.alive && !site.notices.empty()) {
      const auto [block, done] = std::move(site.notices.front());
      site.notices.pop_front();
      site.mapped[block] = Right::kNone;
      done();
    }
    if (!news_.empty() && draw(30) == 0) {
      const auto [hearer, dead] = news_.back();
      news_.pop_back();
      if (hearer == kHome) directory->on_node_lost(dead);
      sites[hearer].exchange.on_node_lost(dead, site.epoch_of(dead));
    }
  }

  std::mt19937_64 random_;
  TimePoint now_;
  std::deque<std::pair<NodeId, Buffer>> packets_;
  std::vector<std::pair<NodeId, NodeId>> news_;
};

Site::Site(World& world_in, NodeId id)
    : world(world_in),
      port(PortId::of(id)),
      exchange({id, Epoch{id + 1U}, world_in.draw(2) == 0}, *this,
               {[this](const ReceivedMessage& incoming) {
                  if (incoming.message.kind < Kind::kRecall)
                    return world.directory->serve(incoming);
                  holder->obey(incoming);
                },
                [] {}}),
      holder(std::make_shared<Holder>(exchange, *this, Holder::Name{kHome, kId, port},
                                      kDescription)) {}

void Site::send(NodeId node, unsigned /*detour*/, Buffer packet) {
  if (alive) world.carry(node, std::move(packet));
}

std::string Site::take(BlockIndex block, const Arrival& arrival, bool last_resort) {
  if (!last_resort && world.draw(3) == 0) return "it is full";
  keep(block, arrival);
  return {};
}

uma_status Site::perform(BlockIndex block, Bytes /*operation*/, MutableBytes result) {
  EXPECT_EQ(words[block], world.truth[block]);
  std::memcpy(result.data(), &words[block], sizeof(uint64_t));
  world.truth[block] = ++words[block];
  ++world.performed_adds;
  return UMA_OK;
}

// The block's status, once a reader has had it or been refused.
uma_status read_at_home(World& world, BlockIndex block) {
  uma_status status = UMA_ERROR_NOT_READY;
  world.fetch(world.sites[kHome], block, Right::kWrite, kForced | kForWriting, &status);
  world.settle();
  return status;
}

template <class Body>
void for_each_seed(unsigned count, Body body) {
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    World world(seed);
    body(world);
  }
}

TEST(Coherence, EveryReadSeesTheLastWriteAndEveryAccessRunsOnce) {
  Directory::Counters total;
  for_each_seed(100, [&](World& world) {
    world.storm(3000);
    world.settle();
    EXPECT_EQ(world.performed_adds, world.answered_adds);
    for (BlockIndex block = 0; block < kBlocks; ++block) {
      EXPECT_EQ(read_at_home(world, block), UMA_OK);
    }
    total += world.directory->counters();
  });
  EXPECT_GT(total.migrations, 1000U);
  EXPECT_GT(total.invalidations, 1000U);
  EXPECT_GT(total.remote_accesses, 1000U);
  EXPECT_EQ(total.poisoned_blocks, 0U);
}

TEST(Coherence, DeathsAtAnyMomentNeverShowOldDataOrStopTheRest) {
  std::map<uma_status, unsigned> outcomes;
  for_each_seed(300, [&](World& world) {
    for (NodeId victim = 1 + world.draw(3), deaths = 0; deaths < 2; ++victim, ++deaths) {
      world.storm(200 + world.draw(300));
      world.kill(victim);
    }
    world.storm(300);
    world.settle();
    for (BlockIndex block = 0; block < kBlocks; ++block) ++outcomes[read_at_home(world, block)];
  });
  EXPECT_GT(outcomes[UMA_OK], 50U);
  EXPECT_GT(outcomes[UMA_ERROR_POISONED], 50U);
  EXPECT_EQ(outcomes.size(), 2U);
}

TEST(Coherence, ABlockIsPoisonedOnlyIfItsOnlyCopyDied) {
  for_each_seed(200, [](World& world) {
    world.storm(600);
    world.settle();
    const NodeId victim = 1 + world.draw(kNodes - 1);
    world.kill(victim);
    world.settle();
    for (BlockIndex block = 0; block < kBlocks; ++block) {
      const bool survives = std::ranges::any_of(world.sites, [&](const Site& site) {
        return site.alive && site.holder->right(block) != Right::kNone;
      });
      const uma_status status = read_at_home(world, block);
      if (survives || world.truth[block] != 0) {
        EXPECT_EQ(status, survives ? UMA_OK : UMA_ERROR_POISONED);
      }
    }
  });
}

TEST(Coherence, ABlockOnItsWayToANodeThatDiesGoesBack) {
  World world(1);
  world.add(world.sites[1], 0);
  world.settle();
  world.fetch(world.sites[2], 0, Right::kWrite, kForced);
  for (Site& site : world.sites) site.open_calls += 3;  // so that they start nothing
  const auto asked = [](const Site& site) { return !site.notices.empty(); };
  while (std::ranges::none_of(world.sites, asked)) world.storm(1);
  for (Site& site : world.sites) site.open_calls -= 3;
  world.sites[2].alive = false;
  world.directory->on_node_lost(2);
  world.sites[kHome].exchange.on_node_lost(2, Epoch{3});
  world.settle();
  EXPECT_EQ(read_at_home(world, 0), UMA_OK);
  EXPECT_NE(world.truth[0], 0U);
}

TEST(ThrashGuard, PinsQuickMovesUntilTheBlockIsUsedInBulk) {
  ThrashGuard guard;
  TimePoint now = TimePoint{} + 1s;
  const auto moves_to_pin = [&] {
    unsigned moves = 1;
    while (!guard.note_move(now += 1ms)) ++moves;
    return moves;
  };
  for (int i = 0; i < 100; ++i) EXPECT_FALSE(guard.note_move(now += 2 * ThrashGuard::kLongestGap));
  now += 1s;
  EXPECT_EQ(moves_to_pin(), ThrashGuard::kMoves);
  for (uint64_t i = 0; i < 1000; ++i) guard.note_access(i % 4 * 64, now);
  EXPECT_TRUE(guard.pinned(now));
  EXPECT_FALSE(guard.pinned(now + ThrashGuard::kPinTime));
  for (uint64_t i = 0; i < 32; ++i) guard.note_access(i * 8, now);
  EXPECT_FALSE(guard.pinned(now));
  EXPECT_EQ(moves_to_pin(), 2 * ThrashGuard::kMoves);
}

TEST(AdviceMap, MatchesATableOfBlocks) {
  std::mt19937 random(5);
  AdviceMap map;
  std::array<bool, 40> table{};
  for (int round = 0; round < 500; ++round) {
    const BlockIndex first = random() % table.size();
    const BlockIndex end = first + 1 + random() % (table.size() - first);
    const bool set = random() % 2 == 0;
    map.apply(first, end, {Counsel::kReadMostly, set});
    std::fill(table.begin() + first, table.begin() + end, set);
    for (BlockIndex block = 0; block < table.size(); ++block) {
      ASSERT_EQ(map.at(block).read_mostly, table[block]);
    }
  }
}

}  // namespace
}  // namespace uma::coherence
