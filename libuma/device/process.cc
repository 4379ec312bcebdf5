#include "libuma/device/process.h"

#include <poll.h>
#include <sys/socket.h>

#include "libuma/device/fences.h"
#include "libuma/vm/pager.h"
#include "libuma/window/backend.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

constexpr int kWatchMilliseconds = 500;

}  // namespace

Process::Process(Attachment attachment, bool hides)
    : placement_(attachment.placement),
      fabric_(std::move(attachment.fabric)),
      socket_(std::move(attachment.socket)),
      port_(Mapping(attachment.segment.get(), sizeof(program::Segment)),
            std::move(attachment.doorbell), placement_.port, attachment.incarnation + 1,
            fabric_.peer_timeout),
      space_(port_, fabric_, std::move(attachment.slabs), hides) {
  for (unsigned gpu = 0; gpu < gpus().nodes()[node()].gpus; ++gpu) {
    const PortId port = PortId::of(node(), gpu);
    devices_.emplace_back(gpus().index_of(port), port);
  }
  devices_[placement_.port.device()].set_open();
  // Without the userfaultfd, remote memory would read as zeros. Without the socket, the node would
  // free memory that is still mapped here.
  if (!under_valgrind())
    holder_.emplace(std::vector{socket_.get(), current_backend().userfaultfd.get()});
}

void Process::start_service() {
  // The thread inherits the mask, so the program's signals go to the program's threads.
  const SignalsBlocked blocked;
  service_thread_ = std::thread([this] { serve_notices(); });
}

Process::~Process() {
  shutdown(socket_.get(), SHUT_RDWR);
  if (service_thread_.joinable()) service_thread_.join();
}

// It does not hold on to the number while it sleeps, so a dup2 may delay one notice.
bool Process::await_notice() {
  for (;;) {
    pollfd readable{socket_.get(), POLLIN, 0};
    if (readable.fd < 0) {
      port_.mark_closed();
      return false;
    }
    const int ready = poll(&readable, 1, kWatchMilliseconds);
    if (ready > 0 && readable.fd == socket_.get()) return true;
    if (ready == 0) space_.pagers()[UMA_MANAGED]->watch_node();
  }
}

void Process::serve_notices() {
  const SignalsBlocked blocked;
  pthread_setname_np(pthread_self(), "uma-service");
  Pager& pager = *space_.pagers()[UMA_MANAGED];
  while (await_notice()) {
    program::Notice notice{};
    std::vector<Fd> files;
    const ptrdiff_t size = receive_message(socket_.get(), writable_bytes_of(notice), &files);
    if (size < 0 && errno == EBADF) continue;
    if (size != sizeof notice && !(size < 0 && errno == EMFILE)) break;
    program::NoticeAnswer answer{UMA_OK};
    if (notice.kind == program::Notice::kRevoke) {
      space_.revoke(notice.extent);
    } else if (notice.kind == program::Notice::kDivert) {
      answer.status = space_.divert(notice.extent.address, notice.extent.bytes);
    } else if (notice.kind == program::Notice::kEndDiversion) {
      space_.end_diversion(notice.extent.address, notice.extent.bytes);
    } else if (notice.kind == program::Notice::kMapFile) {
      answer.status =
          files.empty() ? UMA_ERROR_SYSTEM : space_.install_file(notice.extent, files[0].get());
    } else {
      answer.status = pager.obey(notice, files.empty() ? Fd() : std::move(files[0]));
    }
    send_message(socket_.get(), bytes_of(answer));
  }
  port_.mark_lost();
  pager.lose_node();
}

uma_status Process::finish() {
  port_.segment().is_leaving = 1;
  while (!features_in_order_.empty()) {
    // It is still found while it ends, as are the features before it.
    const size_t index = features_in_order_.back().first;
    std::unique_ptr<Feature> last = std::move(features_in_order_.back().second);
    features_in_order_.pop_back();
    last.reset();
    features_[index] = nullptr;
  }
  observer().stop();
  const uma_status left = leave_pagers(*this);
  const uma_status landed = queue().quiet();
  const uma_status status = landed != UMA_OK ? landed : left;
  if (port_.check() != UMA_OK) return status;
  // The node closes its end once it has dropped this process's references.
  shutdown(socket_.get(), SHUT_WR);
  pollfd closed{socket_.get(), POLLRDHUP, 0};
  TEMP_FAILURE_RETRY(poll(&closed, 1, static_cast<int>(fabric_.peer_timeout / 1ms)));
  return status;
}

void Process::abandon() {
  socket_.close();
  port_.close_files();
  space_.close_files();
  space_.pagers()[UMA_MANAGED]->close_files();
}

size_t Process::next_feature_index() {
  static std::atomic<size_t> count{0};
  const size_t index = count++;
  UMA_ASSERT(index < kMaxFeatures);
  return index;
}

Feature& Process::make_feature(size_t index, std::unique_ptr<Feature> (*make)(Process&)) {
  const std::lock_guard lock(features_mutex_);
  if (features_[index] == nullptr) {
    std::unique_ptr<Feature> feature = make(*this);
    features_[index] = features_in_order_.emplace_back(index, std::move(feature)).second.get();
  }
  return *features_[index];
}

uma_status fail_without_process() {
  return fail(
      UMA_ERROR_NOT_INITIALIZED, "%s",
      in_forked_child() ? "a forked child does not inherit the fabric" : "call uma_init first");
}

}  // namespace uma::lib

const char* uma_last_error() {
  using namespace uma::lib;
  Process* process = Process::current();
  return process != nullptr ? last_sentence_of(process->rank(), process->device().number())
                            : last_sentence();
}
