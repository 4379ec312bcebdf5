// The ucx medium: UCP active messages, on one worker that all pipes share.
#include <map>
#include <random>
#include <unordered_map>

#include "base/buffer.h"
#include "net/media/plugin.h"
#include "net/media/ucx/context.h"

namespace uma::media {
namespace {

constexpr unsigned kMessageId = 1;
constexpr size_t kMaxSendsInFlight = 16;
// Received and not yet delivered. A peer that keeps to the limit above stays far below it.
constexpr size_t kMaxQueuedMessages = 65536;

// UCP does not promise that active messages arrive in order.
struct Header {
  uint64_t pipe;  // the receiver's
  uint64_t number;
};

class UcxPipe;

class UcxDriver : public Driver {
 public:
  UcxDriver(const Config& config, const SocketAddress& local);

  std::unique_ptr<Pipe> make_pipe(std::function<void()> wake) override;
  int fd() const override { return fd_; }
  bool notified() override { return true; }
  bool progress() override { return ucp_worker_progress(worker()) != 0; }
  bool arm() override { return !progress() && ucp_worker_arm(worker()) != UCS_ERR_BUSY; }

  ucp_worker_h worker() const { return worker_.get(); }
  UcxPipe* find(uint64_t id) const {
    const auto found = pipes.find(id);
    return found == pipes.end() ? nullptr : found->second;
  }

  std::string address;
  // UCX calls back with IDs, not pointers, since it may do so after a pipe has gone.
  std::unordered_map<uint64_t, UcxPipe*> pipes;

 private:
  static ucs_status_t on_message(void* self, const void* header, size_t header_size, void* data,
                                 size_t size, const ucp_am_recv_param_t* details);

  UcxContext context_;
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, ucp_worker_destroy};
  int fd_ = -1;
};

class UcxPipe : public Pipe {
 public:
  UcxPipe(UcxDriver& driver, std::function<void()> wake) : driver_(driver), wake_(std::move(wake)) {
    std::random_device random;
    id_ = uint64_t{random()} << 32 | random();
    driver_.pipes[id_] = this;
  }

  ~UcxPipe() override {
    driver_.pipes.erase(id_);
    release_current();
    for (const auto& [number, message] : arrived_) release(message);
    if (endpoint_ == nullptr) return;
    const ucp_request_param_t force{.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                    .flags = UCP_EP_CLOSE_FLAG_FORCE};
    finish(ucp_ep_close_nbx(endpoint_, &force), Clock::now() + 10ms);
  }

  std::string address() const override {
    return std::string(text_in(bytes_of(id_))) + driver_.address;
  }

  void connect(std::string_view peer_address) override {
    Reader reader(bytes_in(peer_address));
    if (!reader.read(peer_id_) || reader.empty()) {
      throw Failure(UMA_ERROR_PROTOCOL, "the peer's UCX address is cut short");
    }
    const ucp_ep_params_t parameters{
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = reinterpret_cast<const ucp_address_t*>(reader.rest().data()),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_error, &driver_},
    };
    require(ucp_ep_create(driver_.worker(), &parameters, &endpoint_), "reach the peer");
  }

  size_t send(std::span<const Message> messages) override {
    size_t taken = 0;
    while (taken < messages.size() && has_room()) post(messages[taken++]);
    return taken;
  }

  std::optional<Bytes> receive() override {
    release_current();
    if (const auto next = arrived_.extract(received_)) {
      ++received_;
      current_ = next.mapped();
    } else if (status_ != UCS_OK) {
      throw Failure(UMA_ERROR_NODE_LOST,
                    std::string("the UCX connection ended: ") + ucs_status_string(status_));
    }
    return current_;
  }

  bool has_room() const override { return status_ == UCS_OK && in_flight_ < kMaxSendsInFlight; }
  bool arm() override { return status_ == UCS_OK && !arrived_.contains(received_); }

  void drain(TimePoint deadline) override {
    const ucp_request_param_t plain{};
    if (status_ == UCS_OK) finish(ucp_ep_flush_nbx(endpoint_, &plain), deadline);
  }

  // Returns true if the pipe keeps the message, and so must release it.
  bool arrive(uint64_t number, Bytes message) {
    if (message.empty() || message.size() > kMaxMessageBytes ||
        arrived_.size() >= kMaxQueuedMessages || !arrived_.emplace(number, message).second) {
      fail(UCS_ERR_EXCEEDS_LIMIT);
      return false;
    }
    wake_();
    return true;
  }

 private:
  // What UCX reads until it has sent the message.
  struct Outgoing {
    UcxDriver& driver;
    uint64_t pipe;
    Header header;
    Buffer bytes;
  };

  void post(Message message) {
    auto outgoing =
        std::make_unique<Outgoing>(Outgoing{driver_, id_, {peer_id_, sent_++}, flatten(message)});
    const ucp_request_param_t parameters{
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS,
        .flags = UCP_AM_SEND_FLAG_EAGER,
        .cb = {.send = on_sent},
        .user_data = outgoing.get(),
    };
    void* request = ucp_am_send_nbx(endpoint_, kMessageId, &outgoing->header, sizeof(Header),
                                    outgoing->bytes.data(), outgoing->bytes.size(), &parameters);
    if (UCS_PTR_IS_ERR(request)) return fail(UCS_PTR_STATUS(request));
    if (request == nullptr) return;
    ++in_flight_;
    std::ignore = outgoing.release();  // to on_sent
  }

  static void on_sent(void* request, ucs_status_t status, void* user_data) {
    const std::unique_ptr<Outgoing> outgoing(static_cast<Outgoing*>(user_data));
    ucp_request_free(request);
    if (UcxPipe* pipe = outgoing->driver.find(outgoing->pipe)) {
      --pipe->in_flight_;
      status == UCS_OK ? pipe->wake_() : pipe->fail(status);
    }
  }

  static void on_error(void* driver, ucp_ep_h endpoint, ucs_status_t status) {
    for (const auto& [id, pipe] : static_cast<UcxDriver*>(driver)->pipes) {
      if (pipe->endpoint_ == endpoint) pipe->fail(status);
    }
  }

  void fail(ucs_status_t status) {
    if (status_ == UCS_OK) status_ = status;
    wake_();
  }

  // A request that is not done by the deadline goes on by itself.
  void finish(void* request, TimePoint deadline) {
    if (!UCS_PTR_IS_PTR(request)) return;
    while (ucp_request_check_status(request) == UCS_INPROGRESS && Clock::now() < deadline) {
      driver_.progress();
    }
    ucp_request_free(request);
  }

  void release(Bytes message) {
    ucp_am_data_release(driver_.worker(), const_cast<std::byte*>(message.data()));
  }
  void release_current() {
    if (const auto message = std::exchange(current_, std::nullopt)) release(*message);
  }

  UcxDriver& driver_;
  std::function<void()> wake_;
  uint64_t id_ = 0;
  uint64_t peer_id_ = 0;
  ucp_ep_h endpoint_ = nullptr;
  ucs_status_t status_ = UCS_OK;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  size_t in_flight_ = 0;
  std::map<uint64_t, Bytes> arrived_;  // in UCX's own buffers
  std::optional<Bytes> current_;
};

UcxDriver::UcxDriver(const Config& config, const SocketAddress& local)
    : context_(open_context(config, local)) {
  const ucp_worker_params_t parameters{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                       .thread_mode = UCS_THREAD_MODE_SINGLE};
  ucp_worker_h created = nullptr;
  require(ucp_worker_create(context_.get(), &parameters, &created), "create a worker");
  worker_.reset(created);
  require(ucp_worker_get_efd(worker(), &fd_), "wake a sleeping process");

  const ucp_am_handler_param_t handler{
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                    UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
      .id = kMessageId,
      .flags = UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA,
      .cb = on_message,
      .arg = this,
  };
  require(ucp_worker_set_am_recv_handler(worker(), &handler), "receive active messages");

  ucp_worker_attr_t attributes{.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
  require(ucp_worker_query(worker(), &attributes), "tell its address");
  address = text_in(bytes_at(attributes.address, attributes.address_length));
  ucp_worker_release_address(worker(), attributes.address);
}

std::unique_ptr<Pipe> UcxDriver::make_pipe(std::function<void()> wake) {
  return std::make_unique<UcxPipe>(*this, std::move(wake));
}

ucs_status_t UcxDriver::on_message(void* self, const void* header, size_t header_size, void* data,
                                   size_t size, const ucp_am_recv_param_t* details) {
  Header fields{};
  if (!Reader(bytes_at(header, header_size)).read(fields) ||
      (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA) == 0) {
    return UCS_OK;
  }
  UcxPipe* pipe = static_cast<UcxDriver*>(self)->find(fields.pipe);
  const bool kept = pipe != nullptr && pipe->arrive(fields.number, bytes_at(data, size));
  return kept ? UCS_INPROGRESS : UCS_OK;
}

// Left to itself, UCX can always fall back on TCP.
void check(const Config& config) {
  if (!config.device.empty()) open_context(config, {});
}

std::unique_ptr<Driver> open_driver(const Config& config, const SocketAddress& local) {
  return std::make_unique<UcxDriver>(config, local);
}

}  // namespace
}  // namespace uma::media

const uma::media::Plugin uma_medium_plugin_1{uma::media::check, uma::media::open_driver};
