// Host lists, as launchers, schedulers and people write them.
#include "tools/cluster/host_list.h"

#include <gtest/gtest.h>

#include <random>

#include "base/failure.h"
#include "tests/support/scratch.h"
#include "tools/cluster/host_file.h"

namespace uma::test {
namespace {

// The hosts, or why there are none.
std::string hosts_in(const std::string& text) {
  try {
    std::string hosts;
    for (const std::string& host : tools::parse_host_list(text, "f")) hosts += host + " ";
    return hosts;
  } catch (const Failure& failure) {
    return failure.what();
  }
}

TEST(HostList, ReadsEachLaunchersForm) {
  for (const char* text : {
           "\xEF\xBB\xBF# rack 1\r\nn1\r\n\r\n  n2 slots=4 max_slots=8 # spare\nme@n3:4\nn2\n",
           "// rack 1\nn1 max_slots = 4\n/* n9\nn8 */ n2 slots 2\nn3\xC2\xA0slots =1 port= 22",
           "n1:2:ifhn=x\nn2:4 binding=user:0,1\nn3:ifhn=y",
           "n1 binding=user:0-3,8-11\nn2 binding=user:0+2,1+3\nn3",
           "n1:8,n2:8,n3:8",
           "n1 slots=4 n2 slots=4 n3",
           "n1 4 n2 4 n3 4",
           "n1 n1 n2\tn3;",
           "4*n1\nn2*4\nn3",
           "n[1-3]",
           "n[1, 2],n3",
           "n[1-2]:4\nn[3]",
           "n1 4 all.q@n1 UNDEFINED\nn2 4 all.q@n2 <NULL>\nn3 1 all.q@n3",
           "n1\n0.0.0.0\nn2\nN1\nn2.\n::\nn3\n0.0.0.0",
       }) {
    EXPECT_EQ(hosts_in(text), "n1 n2 n3 ") << text;
  }
  EXPECT_EQ(hosts_in("10.0.0.[9-10]\nfd00::2\n[fd00::3]:2"), "10.0.0.9 10.0.0.10 fd00::2 fd00::3 ");
  EXPECT_EQ(hosts_in("r[1-2]n[09-10]-ib"), "r1n09-ib r1n10-ib r2n09-ib r2n10-ib ");
}

TEST(HostList, NamesWhatItCannotRead) {
  const std::pair<std::string, std::string> cases[] = {
      {"# none\n0.0.0.0", "f lists no host"},
      {"a\n-oProxy", R"(f:2: "-oProxy" is not a host name)"},
      {"a\n/* b", R"(f:2: "/*" is not)"},
      {"4 a", R"(f:1: "4" is not)"},
      {"a:b", R"(f:1: "a:b" is not)"},
      {"4*a:4*b", "f:1: "},
      {"rank 0=a slot=1", R"(f:1: "0=a" is not)"},
      {"NodeName=n[1-4] CPUs=2", R"(f:1: "NodeName=n[1-4]" is not)"},
      {"n[1-4", R"(f:1: "n[1-4" is not)"},
      {"n[4-1]", R"(f:1: "4-1" is not a rising range)"},
      {"n[1-999999999]", "f:1: over 4096 hosts"},
      {"n[1-99]x[1-99]", "f:1: over 4096 hosts"},
      {"n[1-4096]\nm", "f:2: over 4096 hosts"},
  };
  for (const auto& [text, start] : cases) EXPECT_EQ(hosts_in(text).substr(0, start.size()), start);
}

TEST(HostList, OfAnyTextIsRefusedOrReadsBackTheSame) {
  constexpr std::string_view kLetters = "aab112-[],:=*@/. \n";
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 10, ' ');
    for (char& letter : text) letter = kLetters[random() % kLetters.size()];
    const std::string hosts = hosts_in(text);
    if (hosts.starts_with("f")) continue;
    ASSERT_EQ(hosts_in(hosts), hosts) << text;
    ++read;
  }
  EXPECT_GT(read, 200);
}

TEST(HostList, TwoNamesOfOneHostAreRefused) {
  const Scratch files;
  EXPECT_EQ(tools::load_host_list(files.write("apart", "127.0.0.[2-3]")).size(), 2U);
  EXPECT_THROW(tools::load_host_list(files.write("same", "localhost\n127.0.0.1")), Failure);
}

TEST(HostList, ANameThatMapsToLoopbackGivesWayToTheInterface) {
  EXPECT_EQ(tools::listen_address({"localhost", "other"}, 0, "lo"), "127.0.0.1");
  EXPECT_THROW(tools::listen_address({"localhost", "other"}, 0, "no_such"), Failure);
}

}  // namespace
}  // namespace uma::test
