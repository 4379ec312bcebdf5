// What someone on the path between real daemons can learn and do.
#include "tests/link/relay/relay.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "base/failure.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tools/launch/files.h"
#include "tools/launch/folder.h"

namespace uma::test {
namespace {

// The manager and the switch are on one island, and the nodes and every command on the other.
struct Relayed : testing::Test {
  void SetUp() override {
    try {
      near.emplace();
      far.emplace();
    } catch (const Failure& failure) {
      GTEST_SKIP() << failure.what();
    }
  }

  void start(const Words& options = {}) {
    Words describe = {"topology", "--medium=tcp", "--hbm=64MiB", "--peer-timeout=30"};
    describe.insert(describe.end(), options.begin(), options.end());
    tools::write_file(folder.topology_file(), run_uma(describe).out);
    ASSERT_TRUE(run_uma({"key", folder.key_file()}).ok());

    manager.emplace(Words{program("uma-fabricd"), "--topology", folder.topology_file(),
                          "--key-file", folder.key_file(), "--listen", "127.0.0.1:0",
                          "--address-file", folder.address_file()});
    ASSERT_TRUE(eventually([] { return listening_ports().size() == 1; }));
    const uint16_t manager_port = *listening_ports().begin();
    plane.emplace(member("uma-switchd", {"--plane", "0"}));
    ASSERT_TRUE(eventually([] { return listening_ports().size() == 2; }));
    for (const uint16_t port : listening_ports()) {
      (port == manager_port ? control : data).emplace(*far, *near, port);
    }
    start_node(0);
    start_node(1);
    ASSERT_TRUE(uma({"status", "--wait", "60"}).ok());
  }

  Words member(const std::string& name, Words words) const {
    words.insert(words.begin(), {program(name), "--key-file", folder.key_file(), "--manager-file",
                                 folder.address_file()});
    return words;
  }

  // Returns the number of its connection to the manager.
  size_t start_node(int id) {
    const size_t connection = control->connections();
    nodes[id].emplace(member("uma-node", {"--node", std::to_string(id), "--dir", folder.path()}));
    EXPECT_TRUE(eventually([&] { return control->connections() > connection; }));
    return connection;
  }

  Result uma(const Words& words) const { return run_uma(words, {{"UMA_DIR", folder.path()}}); }

  nlohmann::json node_status(int id) const {
    return nlohmann::json::parse(uma({"status", "--json"}).out).at("nodes").at(id);
  }

  // Returns the grant key that it used.
  uint64_t run_guest() const {
    const Result result = uma({"run", "--attach", "-n", "2", "--", program("relay_guest")});
    EXPECT_TRUE(result.ok());
    return std::strtoull(result.out.c_str(), nullptr, 10);
  }

  static std::string raw(uint64_t key) { return {reinterpret_cast<const char*>(&key), sizeof key}; }

  void expect_secret_control(uint64_t grant_key) {
    for (const std::string& secret : Words{raw(grant_key), std::to_string(grant_key), "\"method\"",
                                           "\"join\"", "status", "switches", "topology"}) {
      EXPECT_FALSE(control->has_seen(secret)) << secret;
    }
  }

  Scratch scratch;
  tools::Folder folder{scratch.path()};
  std::optional<Island> near, far;
  std::optional<Relay> control, data;
  std::optional<Process> manager, plane, nodes[2];
};

// Every end sees a peer on loopback here, and the links must be sealed all the same.
TEST_F(Relayed, ARecordingHoldsNoSecret) {
  ASSERT_NO_FATAL_FAILURE(start());
  const uint64_t grant_key = run_guest();
  EXPECT_FALSE(data->has_seen(raw(grant_key)));
  EXPECT_FALSE(data->has_seen("payload marker"));
  EXPECT_TRUE(uma({"status"}).ended(0, "2 data links sealed with "));
  EXPECT_NE(node_status(1).at("links").at(0).at("cipher"), "none");
  expect_secret_control(grant_key);
}

// This also shows that the relay would see the secrets.
TEST_F(Relayed, ATrustedNetworkSeesDataButNoControl) {
  ASSERT_NO_FATAL_FAILURE(start({"--trusted-network"}));
  const uint64_t grant_key = run_guest();
  EXPECT_TRUE(data->has_seen(raw(grant_key)));
  EXPECT_TRUE(data->has_seen("payload marker"));
  EXPECT_TRUE(uma({"status"}).ended(0, "2 data links plain (trusted network): link-0-0, link-1-0"));
  EXPECT_EQ(node_status(1).at("links").at(0).at("cipher"), "none");
  expect_secret_control(grant_key);
}

TEST_F(Relayed, TamperingGivesNoWrongResult) {
  ASSERT_NO_FATAL_FAILURE(start());
  std::vector tricks{Relay::kFlip, Relay::kShorten, Relay::kRemove, Relay::kReplay,
                     Relay::kReflect};
  control->tamper(tricks, 4);
  data->tamper(tricks, 10);
  run_guest();
  EXPECT_GE(data->tricks_played(), tricks.size());
  EXPECT_GT(control->tricks_played(), 0U);
  EXPECT_GT(node_status(1).at("links").at(0).at("crc_errors"), 0);

  data->tamper({Relay::kSever}, 60);
  run_guest();
  EXPECT_GT(data->connections(), 2U);
}

TEST_F(Relayed, AReplayedOrderKillsNothing) {
  ASSERT_NO_FATAL_FAILURE(start());
  const size_t command = control->connections();
  ASSERT_TRUE(uma({"chaos", "kill", "node-1", "--detach"}).ok());
  ASSERT_TRUE(eventually([&] { return !nodes[1]->running(); }));
  const size_t second_life = start_node(1);
  ASSERT_TRUE(uma({"status", "--wait", "60"}).ok());

  // All that the command told the manager, and all that the manager told the first node 1.
  for (size_t connection = command; connection < second_life; ++connection) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "the cluster keys differ",
                        control->impersonate(control->recorded(connection, Relay::kToListener)));
  }
  control->inject(second_life, Relay::kToDialer, control->recorded(1, Relay::kToDialer));

  // The node answers this on the same connection, and so after it has read the replay.
  EXPECT_EQ(node_status(1).at("state"), "up");
  EXPECT_TRUE(nodes[1]->running());
  EXPECT_EQ(nodes[1]->err().find("lost the manager"), std::string::npos);
  run_guest();
}

}  // namespace
}  // namespace uma::test
