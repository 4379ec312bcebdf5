// Counters, traces, reports, metrics and `uma top`, on programs whose traffic is known.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "base/fd.h"
#include "tests/faults/stopped.h"
#include "tests/seeing/mover.h"
#include "tests/seeing/support.h"

namespace uma::test {
namespace {

using std::to_string;

uint64_t bytes_of_ranks(size_t ranks) {
  uint64_t bytes = 0;
  for (size_t gpu = 0; gpu < ranks; ++gpu) bytes += bytes_out(gpu) + kBytesBack;
  return bytes;
}

std::string line_that_loads() {
  const std::string source = contents(source_path("tests/seeing/mover.cc"));
  const std::string before = source.substr(0, source.find("// the line that loads"));
  return "mover.cc:" + to_string(std::ranges::count(before, '\n') + 1);
}

uint16_t metrics_port(const std::string& said) {
  const std::string start = "http://127.0.0.1:";
  return static_cast<uint16_t>(std::stoul(said.substr(said.find(start) + start.size())));
}

std::string read_to_end(int fd) {
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(fd, block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
  }
  return text;
}

std::string scrape(uint16_t port) {
  const Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const std::string request = "GET /metrics HTTP/1.0\r\n\r\n";
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      write(connection.get(), request.data(), request.size()) < 0) {
    return {};
  }
  return read_to_end(connection.get());
}

TEST(Seeing, TheReportAndTheTraceCountEveryByte) {
  constexpr size_t kRanks = 3;
  const Scratch files;
  ASSERT_TRUE(run_uma({"run", "--nodes", "3", "--planes", "2", "--drop", "2%", "-n", "3", "--trace",
                       files.file("t.json"), "--report", files.file("r.html"), "--",
                       program("mover"), "move"})
                  .ok());
  EXPECT_EQ(files.names(), (Words{"r.html", "t.json"}));
  const std::string page = contents(files.file("r.html"));
  EXPECT_EQ(total_in(page, "data-bytes"), bytes_of_ranks(kRanks));
  EXPECT_EQ(total_in(page, "traps"), kRanks * (kStores + kLoads));
  EXPECT_EQ(total_in(page, "faults"), 0U);
  EXPECT_TRUE(has(page, line_that_loads()));
  EXPECT_EQ(run_uma({"report", files.file("t.json"), "-o", "-"}).out, page);

  const Json trace = Json::parse(contents(files.file("t.json")));
  const Json& status = trace.at("metadata").at("uma").at("status");
  for (size_t gpu = 0; gpu < kRanks; ++gpu) {
    const size_t next = (gpu + 1) % kRanks;
    const auto cell = [](size_t from, size_t to, size_t bytes) {
      return "GPU " + to_string(from) + " to GPU " + to_string(to) + ": " + to_string(bytes) +
             " bytes";
    };
    EXPECT_TRUE(has(page, cell(gpu, next, bytes_out(gpu))));
    EXPECT_TRUE(has(page, cell(next, gpu, kBytesBack)));
    const Json& port = status.at("nodes")[next].at("ports")[0];
    EXPECT_EQ(port.at("bytes_sent"), bytes_out(next) + kBytesBack);
    EXPECT_EQ(port.at("bytes_received"), bytes_out(gpu) + kBytesBack);
  }
  const Json& operations = status.at("profile").at("operations");
  EXPECT_EQ(operations.at("load").at("count"), kRanks * kLoads);
  EXPECT_EQ(operations.at("atomic").at("count"), kRanks * kAtomics);
  EXPECT_EQ(operations.at("get").at("bytes"), kRanks * kGetBytes);
  uint64_t named = 0;
  for (const Json& entry : status.at("allocations")) {
    if (entry.at("name") != "far") continue;
    named += entry.at("bytes_read").get<uint64_t>() + entry.at("bytes_written").get<uint64_t>();
  }
  EXPECT_EQ(named, bytes_of_ranks(kRanks));

  // Perfetto drops a slice that overlaps another of its thread without nesting in it.
  uint64_t traced = 0;
  std::map<Json, double> ends;
  for (const Json& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    traced += event.at("args").at("bytes").get<uint64_t>();
    EXPECT_GE(event.at("ts"), ends[event.at("tid")]);
    ends[event.at("tid")] = event.at("ts").get<double>() + event.at("dur").get<double>();
  }
  EXPECT_EQ(traced, bytes_of_ranks(kRanks));
}

TEST(Seeing, AThousandGpusAreMappedInGroups) {
  const Fabric fabric({"--nodes", "4", "--gpus-per-node", "256", "--hbm", "1GiB"});
  ASSERT_TRUE(fabric.run(1, {program("mover"), "move"}, {{"UMA_DEVICE", "255"}}).ok());
  const Json profile = fabric.status().at("profile");
  EXPECT_EQ(profile.at("gpus_per_group"), 8);
  EXPECT_EQ(profile.at("traffic"),
            (Json{{"31", {{"32", bytes_out(255)}}}, {"32", {{"31", kBytesBack}}}}));
  EXPECT_TRUE(has(run_uma({"report", "-o", "-"}, fabric.environment()).out,
                  "GPUs 248-255 to GPUs 256-263"));
}

TEST(Seeing, NamesStayText) {
  const Fabric fabric;
  const Scratch files;
  Process watch(uma_command({"watch", "--metrics", "0", "--trace", files.file("t.json")}),
                fabric.environment());
  ASSERT_TRUE(watch.wait_for_output("watching"));
  ASSERT_TRUE(
      run({program("mover"), "move", kAwkwardName}, fabric.environment({{"UMA_JOB", kAwkwardName}}))
          .ok());

  const std::string metrics = scrape(metrics_port(watch.err()));
  EXPECT_TRUE(has(metrics, R"(read_bytes{name="<img src=x>\"'&\\x1b[2J\\u009b\\x0a{}\\)"));
  EXPECT_EQ(metrics.find_first_of("\x1b\x9b\xff"), std::string::npos);
  EXPECT_TRUE(has(metrics, "\numa_traffic_bytes_total{from=\"GPU 0\",to=\"GPU 1\"} " +
                               to_string(bytes_out(0))));
  EXPECT_TRUE(
      has(metrics, "latency_seconds_bucket{operation=\"load\",le=\"+Inf\"} " + to_string(kLoads)));

  const Result top = run_uma({"top", "--interval", "0.05"}, fabric.environment());
  EXPECT_TRUE(top.ended(0, R"(<img src=x>"'&\x1b[2J\u009b\x0a{}\)"));
  EXPECT_EQ(top.out.find('\x1b'), std::string::npos);

  watch.signal(SIGINT);
  ASSERT_TRUE(watch.wait().ok());
  const Json stored = Json::parse(contents(files.file("t.json")))["metadata"]["uma"]["status"];
  EXPECT_TRUE(
      has(stored["allocations"][0]["name"], kAwkwardName.substr(0, kAwkwardName.size() - 1)));
  const std::string page = run_uma({"report", files.file("t.json"), "-o", "-"}).out;
  EXPECT_TRUE(has(page, R"(&#60;img src=x&#62;&#34;&#39;&#38;\x1b[2J)"));
  EXPECT_FALSE(has(page, "<img"));
}

TEST(Seeing, AnAttachedRunReportsOnlyItself) {
  const Fabric fabric;
  ASSERT_TRUE(fabric.run(2, {program("mover"), "move"}).ok());
  const Scratch files;
  ASSERT_TRUE(run_uma({"run", "--attach", "-n", "1", "--report", files.file("r.html"), "--",
                       program("mover"), "move"},
                      fabric.environment())
                  .ok());
  EXPECT_EQ(total_in(contents(files.file("r.html")), "data-bytes"), bytes_of_ranks(1));
  EXPECT_EQ(total_in(run_uma({"report", "-o", "-"}, fabric.environment()).out, "data-bytes"),
            bytes_of_ranks(2) + bytes_of_ranks(1));
}

TEST(Seeing, OldBusyAllocationsDoNotHideNewOnes) {
  const Fabric fabric;
  ASSERT_TRUE(fabric.run(1, {program("mover"), "churn"}).ok());
  ASSERT_TRUE(fabric.run(1, {program("mover"), "move", "latecomer"}).ok());
  const Json allocations = fabric.status().at("allocations");
  EXPECT_EQ(allocations.size(), 1U + 128U);  // node 0 has one
  EXPECT_TRUE(has(allocations.dump(), "latecomer"));
}

TEST(Seeing, MetricsLeaveTheJobsSignalsAlone) {
  const Result job = run_uma({"run", "--metrics", "0", "--", "sh", "-c", "kill -PIPE $$"});
  EXPECT_EQ(job.status, 128 + SIGPIPE);
}

TEST(Seeing, FaultsHaveTimesAndTheDeadKeepTheirCounts) {
  const Fabric fabric;
  ASSERT_TRUE(fabric.run(2, {program("mover"), "move"}).ok());
  EXPECT_EQ(fabric.run(1, {program("mover"), "crash"}).status, 128 + SIGSEGV);
  const Json before = fabric.status();
  EXPECT_EQ(before["profile"]["programs"]["failed_accesses"], 1);
  EXPECT_EQ(before["profile"]["programs"]["traps"], 2 * (kStores + kLoads) + kLoads);

  ASSERT_TRUE(run_uma({"chaos", "restart", "node-1"}, fabric.environment()).ok());
  const auto kinds = [&] {
    std::multiset<std::string> seen;
    const Json status = fabric.status();
    for (const Json& fault : status["faults"]) {
      EXPECT_GE(fault["time_us"], status["manager"]["started_us"]);
      EXPECT_LE(fault["time_us"], status["time_us"]);
      seen.insert(fault["kind"].get<std::string>());
    }
    return seen;
  };
  EXPECT_TRUE(eventually([&] { return kinds().contains("back"); }));
  EXPECT_EQ(kinds(), (std::multiset<std::string>{"failed_access", "chaos", "lost", "back"}));
  EXPECT_EQ(fabric.status()["profile"]["traffic"], before["profile"]["traffic"]);
  EXPECT_EQ(total_in(run_uma({"report", "-o", "-"}, fabric.environment()).out, "faults"), 3U);
}

TEST(Seeing, ARecordingOutlivesTheManager) {
  const Fabric fabric;
  const Scratch files;
  Process watch(uma_command({"watch", "--metrics", "0", "--report", files.file("r.html")}),
                fabric.environment());
  ASSERT_TRUE(watch.wait_for_output("watching"));
  fabric.kill("manager");
  EXPECT_TRUE(has(scrape(metrics_port(watch.err())), "\numa_manager_up 0"));
  watch.signal(SIGTERM);
  EXPECT_TRUE(watch.wait().ok());
  EXPECT_TRUE(has(contents(files.file("r.html")), "the manager is lost"));
}

TEST(Seeing, ANodeThatComesBackToANewManagerIsNoSpike) {
  const Fabric fabric({"--peer-timeout", "60"});
  const Scratch files;
  ASSERT_TRUE(fabric.run(2, {program("mover"), "move"}).ok());
  Process watch(uma_command({"watch", "--metrics", "0", "--trace", files.file("t.json")}),
                fabric.environment());
  ASSERT_TRUE(watch.wait_for_output("watching"));
  const uint16_t port = metrics_port(watch.err());
  const std::string traffic = "\numa_traffic_bytes_total";
  EXPECT_TRUE(has(scrape(port), traffic));
  const auto await_inherited = [&](size_t nodes) {
    EXPECT_TRUE(eventually([&] {
      const Result status = run_uma({"status", "--json"}, fabric.environment());
      return status.ok() && Json::parse(status.out)["profile"]["inherited_nodes"] == nodes;
    }));
    const std::string metrics = scrape(port);
    EXPECT_TRUE(has(metrics, "\numa_manager_up 1"));
    EXPECT_FALSE(has(metrics, traffic)) << metrics;
  };
  {
    const Stopped stopped(fabric, "node-1");
    ASSERT_TRUE(run_uma({"chaos", "restart", "manager", "--detach"}, fabric.environment()).ok());
    await_inherited(1);
    // So that the recording has a sample without the node.
    std::this_thread::sleep_for(500ms);
  }
  await_inherited(2);
  watch.signal(SIGTERM);
  ASSERT_TRUE(watch.wait().ok());
  const Json samples = Json::parse(contents(files.file("t.json")))["metadata"]["uma"]["samples"];
  for (const Json& sample : samples) EXPECT_EQ(sample["data_bytes"], samples[0]["data_bytes"]);
}

TEST(Seeing, DownWaitsForTheReportOfAFrozenFabric) {
  const Scratch files;
  const Fabric fabric({"--report", files.file("r.html"), "--trace", files.file("t.json")});
  ASSERT_EQ(kill(fabric.pid("manager"), SIGSTOP), 0);
  // So that a question is unanswered already.
  std::this_thread::sleep_for(200ms);
  ASSERT_TRUE(run_uma({"down"}, fabric.environment()).ok());
  EXPECT_EQ(files.names(), (Words{"r.html", "t.json"}));
}

TEST(Seeing, AJobThatMostlyTrapsGetsAHint) {
  // Pacing makes each load take milliseconds, however fast the machine is.
  const auto slow = [](const Words& options) {
    Words words{"run", "--dilate", "10000", "-n", "1"};
    words.insert(words.end(), options.begin(), options.end());
    words.insert(words.end(), {"--", program("mover"), "trap"});
    return uma_command(words);
  };
  Process quiet(slow({"--no-hint"}));
  const Result hinted = run(slow({}));
  EXPECT_TRUE(hinted.ended(0, line_that_loads() + "): about 250 traps"));
  EXPECT_TRUE(has(hinted.err, "add_up"));
  EXPECT_TRUE(has(hinted.err, "UMA_CACHED"));
  EXPECT_EQ(quiet.wait().err, "");
  EXPECT_EQ(run_uma({"run", "--", "sh", "-c", "\"$0\" move && sleep 1.5", program("mover")}).err,
            "");
}

TEST(Seeing, TheHintSurvivesALateAnswer) {
  const Fabric fabric({"--dilate", "10000"});
  const pid_t manager = fabric.pid("manager");
  Process job(uma_command({"run", "--attach", "-n", "1", "--", "sh", "-c",
                           R"("$0" trap && kill -STOP "$1" && echo frozen)", program("mover"),
                           std::to_string(manager)}),
              fabric.environment());
  EXPECT_TRUE(job.wait_for_output("frozen"));
  std::this_thread::sleep_for(200ms);
  ASSERT_EQ(kill(manager, SIGCONT), 0);
  EXPECT_TRUE(job.wait().ended(0, "about 250 traps"));
}

TEST(Seeing, CacheFillsAreCounted) {
  const Fabric fabric;
  ASSERT_TRUE(fabric.run(1, {program("mover"), "cache"}).ok());
  const Json profile = fabric.status().at("profile");
  EXPECT_EQ(profile["programs"]["cache_fill_bytes"], kBufferBytes);
  EXPECT_EQ(profile["traffic"]["1"]["0"], kBufferBytes);
}

TEST(Seeing, MigrationsAreCounted) {
  const Fabric fabric;
  ASSERT_TRUE(fabric.run(1, {program("mover"), "migrate"}).ok());
  const Json status = fabric.status();
  EXPECT_EQ(status["profile"]["operations"]["migration"]["bytes"], kBufferBytes);
  EXPECT_EQ(status["profile"]["traffic"]["0"]["1"], kBufferBytes);
  EXPECT_EQ(status["allocations"][0]["name"], "wanderer");
  EXPECT_EQ(total_in(run_uma({"report", "-o", "-"}, fabric.environment()).out, "migrations"),
            status["profile"]["managed"]["migrations"]);
}

TEST(Seeing, BadCallsAreRefused) {
  EXPECT_TRUE(run_uma({"run", "-n", "1", "--", program("mover"), "bad"}).ok());
}

TEST(Seeing, BadOptionsFailBeforeTheJobRuns) {
  const Scratch files;
  const auto with = [&](Words words) {
    words.insert(words.begin(), "run");
    words.insert(words.end(), {"--", "touch", files.file("ran")});
    return run_uma(words);
  };
  EXPECT_TRUE(with({"--trace", files.file("no/t.json")}).ended(1, "No such file"));
  EXPECT_TRUE(with({"--report", files.path()}).ended(1, "it names a folder"));
  EXPECT_TRUE(
      with({"--report", files.file("f"), "--trace", files.file("./f")}).ended(1, "a file each"));
  EXPECT_TRUE(with({"--metrics", "99999"}).ended(1, "--metrics takes a port"));

  Process holder(uma_command({"run", "--metrics", "0", "--", "sleep", "600"}));
  ASSERT_TRUE(holder.wait_for_output("/metrics"));
  EXPECT_TRUE(
      with({"--metrics", to_string(metrics_port(holder.err()))}).ended(1, "the port is taken"));
  holder.signal(SIGTERM);
  holder.wait();
  EXPECT_EQ(files.names(), Words{});
}

TEST(Seeing, AFailedJobIsReportedToo) {
  const Scratch files;
  EXPECT_EQ(
      run_uma({"run", "-n", "1", "--report", files.file("r.html"), "--", program("mover"), "crash"})
          .status,
      128 + SIGSEGV);
  const std::string page = contents(files.file("r.html"));
  EXPECT_EQ(total_in(page, "traps"), kLoads);
  EXPECT_TRUE(has(page, "nothing is allocated there"));
}

TEST(Seeing, UpAndWrapTakeTheOptions) {
  const Scratch files;
  {
    const Fabric fabric({"--report", files.file("up.html")});
    ASSERT_TRUE(fabric.run(2, {program("mover"), "move"}).ok());
    ASSERT_TRUE(run_uma({"down"}, fabric.environment()).ok());
  }
  EXPECT_EQ(total_in(contents(files.file("up.html")), "data-bytes"), bytes_of_ranks(2));

  ASSERT_TRUE(run({"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", program("uma"),
                   "wrap", "--interface", "lo", "--shared-dir", files.path(), "--isolate-gpus",
                   "--report", files.file("wrap.html"), "--", program("mover"), "move"})
                  .ok());
  EXPECT_EQ(total_in(contents(files.file("wrap.html")), "data-bytes"), bytes_of_ranks(3));
}

TEST(Seeing, TopTakesATerminalAndGivesItBack) {
  const Fabric fabric;
  const Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(unlockpt(terminal.get()), 0);
  Process top({"sh", "-c", R"(exec "$0" top <"$1" >"$1")", program("uma"), ptsname(terminal.get())},
              fabric.environment({{"TERM", "xterm"}}));
  std::string shown;
  fcntl(terminal.get(), F_SETFL, O_NONBLOCK);
  const auto shows = [&](const char* text) {
    return eventually([&] { return bool(has(shown += read_to_end(terminal.get()), text)); });
  };
  ASSERT_TRUE(shows("2 GPUs, 2 of 2 nodes up"));
  fabric.kill("node-1");
  EXPECT_TRUE(shows("node 1 is lost"));
  ASSERT_EQ(write(terminal.get(), "q", 1), 1);
  EXPECT_TRUE(shows("\x1b[?1049l"));
  EXPECT_TRUE(top.wait().ok());
}

}  // namespace
}  // namespace uma::test
