#include "libuma/src/session.h"

#include <poll.h>
#include <sys/socket.h>

#include "libuma/src/inspect/inspect.h"
#include "libuma/src/managed/pager.h"
#include "libuma/src/memory/fences.h"
#include "libuma/src/memory/pager.h"
#include "libuma/src/trap/window.h"

namespace uma::lib {

Session::Session(Attachment attachment)
    : placement_(attachment.placement),
      fabric_(std::move(attachment.fabric)),
      socket_(std::move(attachment.socket)),
      port_(Mapping(attachment.segment.get(), sizeof(program::Segment)),
            std::move(attachment.doorbell), placement_.port, fabric_.peer_timeout),
      space_(port_, fabric_, std::move(attachment.slabs)) {
  make_pagers(*this);
  // The thread inherits the mask, so the program's signals go to the program's threads.
  const SignalsBlocked blocked;
  service_thread_ = std::thread([this] { serve_notices(); });
}

Session::~Session() {
  shutdown(socket_.get(), SHUT_RDWR);
  service_thread_.join();
}

void Session::serve_notices() {
  const SignalsBlocked blocked;
  pthread_setname_np(pthread_self(), "uma-service");
  managed::ManagedPager& pager = managed::ManagedPager::of(*this);
  managed::Runs& managed_runs = pager.runs();
  for (;;) {
    pager.await_notice(socket_.get());
    program::Notice notice{};
    std::vector<Fd> files;
    const ptrdiff_t size = receive_message(socket_.get(), writable_bytes_of(notice), &files);
    if (size != sizeof notice && !(size < 0 && errno == EMFILE)) break;
    program::NoticeAnswer answer{UMA_OK};
    if (notice.kind == program::Notice::kRevoke) {
      space_.revoke(notice.extent);
    } else if (notice.kind >= coherence::kUnmapNotice && notice.kind <= coherence::kCloseNotice) {
      answer.status = managed_runs.obey(notice, files.empty() ? Fd() : std::move(files[0]));
    } else {
      answer.status =
          files.empty() ? UMA_ERROR_SYSTEM : space_.install_file(notice.extent, files[0].get());
    }
    send_message(socket_.get(), bytes_of(answer));
  }
  port_.mark_lost();
  managed_runs.lose_node();
}

uma_status Session::finish() {
  while (!features_in_order_.empty()) {
    // It is still found while it ends, as are the features before it.
    const size_t index = features_in_order_.back().first;
    std::unique_ptr<Feature> last = std::move(features_in_order_.back().second);
    features_in_order_.pop_back();
    last.reset();
    features_[index] = nullptr;
  }
  inspect::stop();
  const uma_status left = leave_pagers(*this);
  const uma_status landed = port_.quiet();
  const uma_status status = landed != UMA_OK ? landed : left;
  if (port_.check() != UMA_OK) return status;
  // The node closes its end once it has dropped this process's references.
  shutdown(socket_.get(), SHUT_WR);
  pollfd closed{socket_.get(), POLLRDHUP, 0};
  TEMP_FAILURE_RETRY(poll(&closed, 1, static_cast<int>(fabric_.peer_timeout / 1ms)));
  return status;
}

void Session::abandon() {
  socket_.reset();
  space_.close_files();
  managed::ManagedPager::of(*this).runs().close_files();
}

size_t Session::next_feature_index() {
  static std::atomic<size_t> count{0};
  const size_t index = count++;
  UMA_ASSERT(index < kMaxFeatures);
  return index;
}

Feature& Session::make_feature(size_t index, std::unique_ptr<Feature> (*make)(Session&)) {
  const std::lock_guard lock(features_mutex_);
  if (features_[index] == nullptr) {
    std::unique_ptr<Feature> feature = make(*this);
    features_[index] = features_in_order_.emplace_back(index, std::move(feature)).second.get();
  }
  return *features_[index];
}

uma_status fail_without_session() {
  return fail(
      UMA_ERROR_NOT_INITIALIZED, "%s",
      in_forked_child() ? "a forked child does not inherit the fabric" : "call uma_init first");
}

}  // namespace uma::lib
