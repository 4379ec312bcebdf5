#include "protocol/coherence/holder.h"

#include "protocol/coherence/directory.h"
#include "protocol/semantic/requester.h"

namespace uma::coherence {

Holder::Holder(Exchange& exchange, Shelf& shelf, const Name& name, const Description& description)
    : exchange_(exchange),
      shelf_(&shelf),
      name_(name),
      description_(description),
      rights_(description.blocks()) {}

void Holder::ask(Message request, OnAnswer done, Bytes body) {
  request.allocation = name_.allocation;
  request.site = name_.site;
  auto on_answer = [self = shared_from_this(), fetches = request.kind == Kind::kFetch,
                    block = request.block, done = std::move(done)](const ReceivedMessage& answer) {
    if (fetches && self->shelf_ != nullptr && answer.ok() && !answer.message.has(kRemote)) {
      const bool whole = answer.body.size() == self->description_.bytes_in(block);
      self->shelf_->keep(
          block, {whole ? answer.body : Bytes(), answer.message.source, answer.message.device});
      Right& right = self->rights_[block];
      right = std::max(right, answer.message.right);
    }
    done(answer);
  };
  exchange_.call(name_.home, request, std::move(on_answer), body);
}

void Holder::access(BlockIndex block, PortId device, Bytes operation, const OnAnswer& done) {
  Operation header{};
  UMA_ASSERT(Reader(operation).read(header));
  if (right(block) >= (header.opcode == Opcode::kLoad ? Right::kRead : Right::kWrite)) {
    return perform(block, operation, done);
  }
  ask({.kind = Kind::kAccess, .device = device, .block = block}, done, operation);
}

void Holder::perform(BlockIndex block, Bytes operation, const OnAnswer& done) {
  Operation header{};
  uma_status status = UMA_ERROR_PROTOCOL;
  if (is_one_operation(operation, description_, block, header)) {
    Buffer result = Buffer::with_capacity(header.answered_bytes());
    status = shelf_->perform(block, operation, result.extend(header.answered_bytes()));
    if (status == UMA_OK) return done({.message = {.right = right(block)}, .body = result.bytes()});
  }
  const std::string sentence =
      status == UMA_ERROR_SYSTEM
          ? "node " + std::to_string(name_.site.node()) + " cannot use its copy of the block"
          : explain_refusal(status, name_.site.node());
  done({.message = {.status = status}, .body = bytes_of_text(sentence)});
}

void Holder::obey(const ReceivedMessage& order) {
  const Message& message = order.message;
  const BlockIndex block = message.block;
  const bool offered = message.kind == Kind::kOffer;
  if (block >= description_.blocks() || offered != (right(block) == Right::kNone) ||
      (offered && order.body.size() != sizeof(Description) &&
       order.body.size() != sizeof(Description) + description_.bytes_in(block))) {
    return exchange_.refuse(order, UMA_ERROR_PROTOCOL, "a directory's order is malformed");
  }
  if (message.kind == Kind::kRecall) return recall(order);
  if (message.kind == Kind::kWhere) {
    return exchange_.answer(order, {}, bytes_of(shelf_->where(block)));
  }
  if (!offered) {
    return perform(block, order.body, [&](const ReceivedMessage& result) {
      exchange_.answer(order, result.message, result.body);
    });
  }
  // The right comes first, since the shelf lets go of a block that has none.
  rights_[block] = Right::kRead;
  const std::string refusal =
      shelf_->take(block, {order.body.subspan(sizeof(Description)), message.source, message.device},
                   message.has(kLastResort));
  if (refusal.empty()) return exchange_.answer(order);
  rights_[block] = Right::kNone;
  exchange_.refuse(order, UMA_ERROR_OUT_OF_MEMORY, refusal);
}

void Holder::recall(const ReceivedMessage& order) {
  const BlockIndex block = order.message.block;
  const bool lowers = order.message.right < right(block);
  if (lowers) rights_[block] = order.message.right;
  recalled_.insert(block);
  auto finish = [this, keep = shared_from_this(), block,
                 call = ReceivedMessage{order.from, order.message}] {
    if (shelf_ == nullptr) return exchange_.refuse(call, UMA_ERROR_NOT_MAPPED, "");
    const size_t bytes = call.message.has(kWithData) ? description_.bytes_in(block) : 0;
    Buffer data = Buffer::with_capacity(bytes);
    if (bytes == 0 || shelf_->read(block, data.extend(bytes))) {
      exchange_.answer(call, {}, data.bytes());
    } else {
      // The directory forgets this copy. Nobody maps bytes that cannot be read.
      rights_[block] = Right::kNone;
      exchange_.refuse(call, UMA_ERROR_SYSTEM, "");
    }
    recalled_.erase(block);
    if (right(block) == Right::kNone) shelf_->drop(block);
  };
  if (!lowers) return finish();
  shelf_->withdraw(block, order.message.has(kAhead), std::move(finish));
}

void Holder::end() {
  shelf_ = nullptr;
  rights_ = Sparse<Right>(description_.blocks());
  recalled_.clear();
}

}  // namespace uma::coherence
