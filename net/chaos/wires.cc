// The table of link faults, and the layer around a connection that obeys it.
#include "net/chaos/wires.h"

#include <set>

#include "net/chaos/gauntlet.h"

namespace uma::chaos {
namespace {

// What each end sends in a handshake, which repeats nothing that is lost.
constexpr size_t kHandshakeMessages = 2;

class Wire;

struct Active {
  Order order;
  TimePoint end;
};
struct Table {
  std::vector<Active> faults;
  std::set<Wire*> wires;
};

Table& table() {
  static Table one;
  return one;
}

bool touches(const Order& order, int wire) {
  if (wire == kControlWire) return order.wire == kControlWire || order.and_control;
  return order.wire == wire || order.wire == kEveryPlane;
}

Impairment impairment_of(int wire, Direction direction, TimePoint now) {
  std::erase_if(table().faults, [now](const Active& fault) { return fault.end <= now; });
  Impairment sum;
  for (const auto& [order, end] : table().faults) {
    if (touches(order, wire) && (order.direction & direction) != 0) sum.add(order);
  }
  return sum;
}

Failure cut_off() { return {UMA_ERROR_NODE_LOST, "uma chaos has cut this link"}; }

class Wire : public media::Connection {
 public:
  Wire(Loop& loop, int number, std::unique_ptr<media::Connection> inner)
      : loop_(loop),
        number_(number),
        inner_(std::move(inner)),
        peer_(inner_->peer()),
        timer_(loop, [this] { release(); }),
        reset_(loop, [this] { close(cut_off()); }) {
    inner_->set_handlers({.on_message = [this](Bytes message) { receive(message); },
                          .on_writable = [this] { on_writable(); },
                          .on_close = [this](const Failure& reason) { close(reason); }});
    table().wires.insert(this);
  }
  ~Wire() override { table().wires.erase(this); }

  int number() const { return number_; }
  void reset() { reset_.schedule(); }
  std::string peer() const override { return peer_; }

  size_t send(std::span<const media::Message> messages) override {
    if (!inner_) return 0;
    const size_t taken = hold(kOut, messages) ? messages.size() : inner_->send(messages);
    out_.seen += taken;
    return taken;
  }

 private:
  struct Way {
    size_t seen = 0;
    Gauntlet gauntlet;
  };

  // False if the messages are to pass untouched.
  bool hold(Direction direction, std::span<const media::Message> messages) {
    if (table().faults.empty()) return false;
    Way& way = direction == kOut ? out_ : in_;
    const Impairment impairment = impairment_of(number_, direction, loop_.now());
    if (way.seen < kHandshakeMessages) {
      if (impairment.cut) reset();
      return impairment.cut;
    }
    if (impairment == Impairment{}) return false;
    way.gauntlet.enter(impairment, messages, loop_.now());
    timer_.set(std::min(timer_.deadline(), way.gauntlet.deadline()));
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
    while (const Buffer* frame = inner_ && !full_ ? out_.gauntlet.due(loop_.now()) : nullptr) {
      full_ = !inner_->send_one(frame->bytes());
      if (!full_) out_.gauntlet.take();
    }
    while (inner_ && in_.gauntlet.due(loop_.now()) != nullptr) {
      if (!handlers_.call(&Handlers::on_message, in_.gauntlet.take().bytes())) return;
    }
    if (!inner_) return;
    timer_.set(std::min(full_ ? kNever : out_.gauntlet.deadline(), in_.gauntlet.deadline()));
  }

  void close(const Failure& reason) {
    const Failure kept(reason.status(), reason.what());
    if (std::exchange(inner_, nullptr)) handlers_.call(&Handlers::on_close, kept);
  }

  Loop& loop_;
  int number_;
  std::unique_ptr<media::Connection> inner_;  // null once closed
  std::string peer_;
  Way out_;
  Way in_;
  bool full_ = false;
  Timer timer_;
  Deferred reset_;
};

class WiredMedium : public media::Medium {
 public:
  WiredMedium(Loop& loop, int wire, std::shared_ptr<media::Medium> inner)
      : loop_(loop), wire_(wire), inner_(std::move(inner)) {}

  std::unique_ptr<media::Listener> listen(const media::Address& address,
                                          media::Listener::OnAccept on_accept) override {
    return inner_->listen(address, std::move(on_accept));
  }

  // As with TCP, no connection is made while either direction is cut.
  std::unique_ptr<media::Connection> dial(const media::Address& address) override {
    if (impairment_of(wire_, kBoth, loop_.now()).cut) throw cut_off();
    return std::make_unique<Wire>(loop_, wire_, inner_->dial(address));
  }

 private:
  Loop& loop_;
  int wire_;
  std::shared_ptr<media::Medium> inner_;
};

}  // namespace

std::shared_ptr<media::Medium> on_wire(Loop& loop, int wire,
                                       std::shared_ptr<media::Medium> medium) {
  return std::make_shared<WiredMedium>(loop, wire, std::move(medium));
}

void impair_wires(const Order& order, TimePoint now) {
  if (order.fault == Fault::kReset) {
    for (Wire* wire : table().wires) {
      if (touches(order, wire->number())) wire->reset();
    }
    return;
  }
  if (table().faults.size() >= kMaxActiveFaults) {
    throw Failure(UMA_ERROR_LIMIT, "too many link faults are active; heal some");
  }
  table().faults.push_back({order, order.end(now)});
}

void heal_wires() { table().faults.clear(); }

}  // namespace uma::chaos
