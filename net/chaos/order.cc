// An order as JSON.
#include "net/chaos/order.h"

#include <nlohmann/json.hpp>

namespace uma::chaos {
namespace {

template <class AnyOrder, class Visit>
void each_field(AnyOrder& order, const Visit& visit) {
  visit("seed", order.seed);
  visit("fault", order.fault);
  visit("lasts_ns", order.lasts_ns);
  visit("wire", order.wire);
  visit("direction", order.direction);
  visit("and_control", order.and_control);
  visit("rate", order.rate);
  visit("delay_ns", order.delay_ns);
  visit("bytes_per_second", order.bytes_per_second);
  visit("for_programs", order.for_programs);
  visit("rank", order.rank);
  visit("name", order.name);
  visit("job", order.job);
  visit("count", order.count);
  visit("address", order.address);
  visit("gpu", order.gpu);
  visit("offset", order.offset);
  visit("bytes", order.bytes);
}

}  // namespace

void to_json(nlohmann::json& json, const Order& order) {
  each_field(order, [&](const char* key, const auto& value) { json[key] = value; });
}

void from_json(const nlohmann::json& json, Order& order) {
  each_field(order, [&](const char* key, auto& value) { json.at(key).get_to(value); });
}

}  // namespace uma::chaos
