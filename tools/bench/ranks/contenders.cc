// Maps a call to libuma, loads Open MPI, and builds the bare mesh.
#include "tools/bench/ranks/contenders.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/random.h>

#include "base/failure.h"
#include "net/media/sockets.h"

namespace uma::bench {
namespace {

constexpr int kMaxMeshRanks = 256;
constexpr int kConnectLimitMs = 20'000;
constexpr int kSilenceLimitMs = 120'000;

uma_status alltoallv(const BenchCall& call, size_t bytes) {
  const std::vector<size_t> sizes(uma_size(), bytes);
  std::vector<size_t> offsets(sizes.size());
  for (size_t rank = 0; rank < offsets.size(); ++rank) offsets[rank] = rank * bytes;
  return uma_alltoallv(UMA_WORLD, call.dst, sizes.data(), offsets.data(), call.src, sizes.data(),
                       offsets.data());
}

// Throws on every rank if any has a complaint.
void agree(const std::string& complaint) {
  if (largest_of_ranks(complaint.empty() ? 0 : 1) == 0) return;
  throw Unavailable(complaint.empty() ? "it is not available on every rank" : complaint);
}

// Open MPI gets the kind of links that the fabric has. The user's own settings win.
void configure_mpi(const Plan& plan) {
  setenv("OMPI_MCA_coll_tuned_use_dynamic_rules", "1", 0);
  if (plan.one_host) setenv("OMPI_MCA_btl_tcp_if_include", "lo", 0);
  if (plan.medium != "tcp" && plan.medium != "shm") return;
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", plan.medium == "tcp" ? "self,tcp" : "self,vader", 0);
}

void await(std::span<pollfd> sockets, int limit_ms) {
  int ready = 0;
  do ready = poll(sockets.data(), sockets.size(), limit_ms);
  while (ready < 0 && errno == EINTR);
  if (ready <= 0) throw Failure(UMA_ERROR_TIMEOUT, "a rank of the bare mesh does not answer");
}

void await(const Fd& socket, short events) {
  pollfd wanted{socket.get(), events, 0};
  await({&wanted, 1}, kConnectLimitMs);
}

class Mesh {
 public:
  explicit Mesh(const Bench& bench) : rank_(bench.rank), sockets_(bench.ranks) {
    Fd listener;
    ListenerAddress own{};
    attempt([&] {
      media::Address address{bench.plan.address};
      listener = media::listen_tcp(address);
      own.address = media::resolve(address).at(0);
      if (getrandom(&own.secret, sizeof own.secret, 0) < 0) throw_errno("cannot make a secret");
    });
    std::vector<ListenerAddress> listener_addresses(sockets_.size());
    require(uma_allgather(UMA_WORLD, listener_addresses.data(), &own, sizeof own));
    attempt([&] {
      for (size_t peer = 0; peer < rank_; ++peer) sockets_[peer] = dial(listener_addresses[peer]);
    });
    attempt([&] {
      for (size_t left = sockets_.size() - rank_ - 1; left > 0;) left -= admit(listener, own);
    });
    const int on = 1;
    for (const Fd& end : sockets_) setsockopt(end.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }

  void alltoall(const BenchCall& call) {
    const size_t ranks = sockets_.size();
    std::vector<Bytes> out(ranks);
    std::vector<MutableBytes> in(ranks);
    std::vector<pollfd> wanted(ranks);
    for (size_t peer = 0; peer < ranks; ++peer) {
      out[peer] = std::as_bytes(std::span(call.src + peer * call.count, call.count));
      in[peer] = std::as_writable_bytes(std::span(call.dst + peer * call.count, call.count));
      wanted[peer] = {sockets_[peer].get(), 0, POLLOUT};
    }
    std::memcpy(in[rank_].data(), out[rank_].data(), out[rank_].size());
    for (;; await(wanted, kSilenceLimitMs)) {
      bool done = true;
      for (size_t step = 1; step < ranks; ++step) {
        const size_t peer = (rank_ + step) % ranks;
        done &= advance(wanted[peer], out[peer], in[peer]);
      }
      if (done) return;
    }
  }

 private:
  struct ListenerAddress {
    media::SocketAddress address;
    uint64_t secret;  // Keeps a stranger's connection out of the mesh.
  };
  struct Hello {
    uint64_t secret;
    uint64_t rank;
  };

  static void attempt(const std::function<void()>& step) {
    std::string complaint;
    try {
      step();
    } catch (const Failure& failure) {
      complaint = fmt::format("{}; see --interface", failure.what());
    }
    agree(complaint);
  }

  Fd dial(ListenerAddress& listener_address) const {
    Fd end(socket(listener_address.address.storage.ss_family,
                  SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const bool begun =
        connect(end.get(), listener_address.address.get(), listener_address.address.size) == 0 ||
        errno == EINPROGRESS;
    if (begun) await(end, POLLOUT);
    const Hello hello{listener_address.secret, rank_};
    if (!begun || send(end.get(), &hello, sizeof hello, MSG_NOSIGNAL) != sizeof hello) {
      throw_errno("cannot reach " + listener_address.address.to_address().to_string());
    }
    return end;
  }

  // Every rank has said hello by now. Returns the number admitted.
  size_t admit(const Fd& listener, const ListenerAddress& own) {
    await(listener, POLLIN);
    Fd end(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!end) throw_errno("cannot accept a connection");
    await(end, POLLIN);
    Hello hello{};
    if (recv(end.get(), &hello, sizeof hello, 0) != sizeof hello) return 0;
    if (hello.secret != own.secret) return 0;
    sockets_.at(hello.rank) = std::move(end);
    return 1;
  }

  // Moves what the socket is ready for, and returns whether both blocks are through.
  static bool advance(pollfd& socket, Bytes& out, MutableBytes& in) {
    const auto moved = [](ssize_t count) -> size_t {
      if (count > 0 || (count < 0 && errno == EAGAIN)) return std::max<ssize_t>(count, 0);
      throw Failure(UMA_ERROR_RANK_LOST, "the bare mesh lost a connection");
    };
    if (!out.empty() && (socket.revents & ~POLLIN) != 0) {
      out = out.subspan(moved(send(socket.fd, out.data(), out.size(), MSG_NOSIGNAL)));
    }
    if (!in.empty() && (socket.revents & ~POLLOUT) != 0) {
      in = in.subspan(moved(recv(socket.fd, in.data(), in.size(), 0)));
    }
    socket.events = static_cast<short>((out.empty() ? 0 : POLLOUT) | (in.empty() ? 0 : POLLIN));
    return socket.events == 0;
  }

  size_t rank_;
  std::vector<Fd> sockets_;
};

}  // namespace

void run_on_fabric(const BenchCall& call) {
  const auto [collective, count, dst, src] = call;
  const size_t bytes = count * sizeof(float);
  switch (collective) {
    case kBarrier:
      return require(uma_barrier(UMA_WORLD));
    case kBroadcast:
      return require(uma_broadcast(UMA_WORLD, dst, dst, bytes, 0));
    case kReduce:
      return require(uma_reduce(UMA_WORLD, dst, src, count, UMA_F32, UMA_SUM, 0));
    case kAllreduce:
      return require(uma_allreduce(UMA_WORLD, dst, src, count, UMA_F32, UMA_SUM));
    case kReduceScatter:
      return require(uma_reduce_scatter(UMA_WORLD, dst, src, count, UMA_F32, UMA_SUM));
    case kAllgather:
      return require(uma_allgather(UMA_WORLD, dst, src, bytes));
    case kAlltoall:
      return require(uma_alltoall(UMA_WORLD, dst, src, bytes));
    case kAlltoallv:
      return require(alltoallv(call, bytes));
  }
}

const BenchMpi& start_mpi(const Bench& bench) {
  const char* size = std::getenv("OMPI_COMM_WORLD_SIZE");
  const bool launched = size != nullptr && std::to_string(bench.ranks) == size;
  agree(launched ? "" : "Open MPI's mpirun is not installed, or did not start these ranks");
  void* plugin = dlopen(helper_path("bench-mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  agree(plugin != nullptr ? "" : dlerror());
  configure_mpi(bench.plan);
  const auto& mpi = *static_cast<const BenchMpi*>(dlsym(plugin, "bench_mpi"));
  mpi.start();
  return mpi;
}

std::function<void(const BenchCall&)> connect_mesh(const Bench& bench) {
  if (bench.ranks > kMaxMeshRanks) {
    throw Unavailable(fmt::format("it takes at most {} ranks", kMaxMeshRanks));
  }
  return [mesh = std::make_shared<Mesh>(bench)](const BenchCall& call) { mesh->alltoall(call); };
}

}  // namespace uma::bench
