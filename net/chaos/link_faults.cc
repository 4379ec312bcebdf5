// The table of link faults, and the layer around a connection that obeys it.
#include "net/chaos/link_faults.h"

#include <set>

#include "net/chaos/impaired_path.h"

namespace uma::chaos {
namespace {

// What each end sends in a handshake, which repeats nothing that is lost.
constexpr size_t kHandshakeMessages = 2;

class ImpairedConnection;

struct Active {
  Order order;
  TimePoint end;
};
struct Table {
  std::vector<Active> faults;
  std::set<ImpairedConnection*> connections;
};

Table& table() {
  static Table one;
  return one;
}

bool touches(const Order& order, int link) {
  if (link == kControlWire) return order.wire == kControlWire || order.and_control;
  return order.wire == link || order.wire == kEveryPlane;
}

Impairment impairment_of(int link, Direction direction, TimePoint now) {
  std::erase_if(table().faults, [now](const Active& fault) { return fault.end <= now; });
  Impairment sum;
  for (const auto& [order, end] : table().faults) {
    if (touches(order, link) && (order.direction & direction) != 0) sum.add(order);
  }
  return sum;
}

Failure cut_off() { return {UMA_ERROR_NODE_LOST, "uma chaos has cut this link"}; }

class ImpairedConnection : public media::Connection {
 public:
  ImpairedConnection(Loop& loop, int number, std::unique_ptr<media::Connection> inner)
      : loop_(loop),
        number_(number),
        inner_(std::move(inner)),
        peer_(inner_->peer()),
        timer_(loop, [this] { release(); }),
        reset_(loop, [this] { close(cut_off()); }) {
    inner_->set_handlers({.on_message = [this](Bytes message) { receive(message); },
                          .on_writable = [this] { on_writable(); },
                          .on_close = [this](const Failure& reason) { close(reason); }});
    table().connections.insert(this);
  }
  ~ImpairedConnection() override { table().connections.erase(this); }

  int number() const { return number_; }
  void reset() { reset_.schedule(); }
  std::string peer() const override { return peer_; }
  std::string local_name() override { return inner_ ? inner_->local_name() : ""; }

  size_t send(std::span<const media::Message> messages) override {
    if (!inner_) return 0;
    const size_t taken = hold(kOut, messages) ? messages.size() : inner_->send(messages);
    out_.seen += taken;
    return taken;
  }

 private:
  struct Flow {
    size_t seen = 0;
    ImpairedPath path;
  };

  // False if the messages are to pass untouched.
  bool hold(Direction direction, std::span<const media::Message> messages) {
    if (table().faults.empty()) return false;
    Flow& flow = direction == kOut ? out_ : in_;
    const Impairment impairment = impairment_of(number_, direction, loop_.now());
    if (flow.seen < kHandshakeMessages) {
      if (impairment.cut) reset();
      return impairment.cut;
    }
    if (impairment == Impairment{}) return false;
    flow.path.enter(impairment, messages, loop_.now());
    timer_.set(std::min(timer_.deadline(), flow.path.deadline()));
    return true;
  }

  void receive(Bytes bytes) {
    const media::Message message{&bytes, 1};
    const bool held = hold(kIn, {&message, 1});
    ++in_.seen;
    if (!held) handlers_.call(&Handlers::on_message, bytes);
  }

  void on_writable() {
    if (std::exchange(full_, false)) timer_.set(loop_.now());
    handlers_.call(&Handlers::on_writable);
  }

  void release() {
    while (const Buffer* frame = inner_ && !full_ ? out_.path.due(loop_.now()) : nullptr) {
      full_ = !inner_->send_one(frame->bytes());
      if (!full_) out_.path.take();
    }
    while (inner_ && in_.path.due(loop_.now()) != nullptr) {
      if (!handlers_.call(&Handlers::on_message, in_.path.take().bytes())) return;
    }
    if (!inner_) return;
    timer_.set(std::min(full_ ? kNever : out_.path.deadline(), in_.path.deadline()));
  }

  void close(const Failure& reason) {
    const Failure kept(reason.status(), reason.what());
    if (std::exchange(inner_, nullptr)) handlers_.call(&Handlers::on_close, kept);
  }

  Loop& loop_;
  int number_;
  std::unique_ptr<media::Connection> inner_;  // null once closed
  std::string peer_;
  Flow out_;
  Flow in_;
  bool full_ = false;
  Timer timer_;
  Deferred reset_;
};

class ImpairedMedium : public media::Medium {
 public:
  ImpairedMedium(Loop& loop, int link, std::shared_ptr<media::Medium> inner)
      : loop_(loop), link_(link), inner_(std::move(inner)) {}

  std::unique_ptr<media::Listener> listen(const media::Address& address,
                                          media::Listener::OnAccept on_accept) override {
    return inner_->listen(address, std::move(on_accept));
  }

  // As with TCP, no connection is made while either direction is cut.
  std::unique_ptr<media::Connection> dial(const media::Address& address) override {
    if (impairment_of(link_, kBoth, loop_.now()).cut) throw cut_off();
    return std::make_unique<ImpairedConnection>(loop_, link_, inner_->dial(address));
  }

 private:
  Loop& loop_;
  int link_;
  std::shared_ptr<media::Medium> inner_;
};

}  // namespace

std::shared_ptr<media::Medium> with_link_faults(Loop& loop, int link,
                                                std::shared_ptr<media::Medium> medium) {
  return std::make_shared<ImpairedMedium>(loop, link, std::move(medium));
}

void start_link_fault(const Order& order, TimePoint now) {
  if (order.fault == Fault::kReset) {
    for (ImpairedConnection* connection : table().connections) {
      if (touches(order, connection->number())) connection->reset();
    }
    return;
  }
  if (table().faults.size() >= kMaxActiveFaults) {
    throw Failure(UMA_ERROR_LIMIT, "too many link faults are active; heal some");
  }
  table().faults.push_back({order, order.end(now)});
}

void end_link_faults() { table().faults.clear(); }

}  // namespace uma::chaos
