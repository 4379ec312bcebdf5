// The serializer's only contact with the JSON library.
#include "net/control/serializer.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "protocol/link/frame.h"

namespace uma::control {

void Output::boolean(bool value) const { json_ = value; }
void Output::natural(uint64_t value) const { json_ = value; }
void Output::integer(int64_t value) const { json_ = value; }
void Output::real(double value) const { json_ = value; }
void Output::text(std::string_view value) const { json_ = std::string(value); }
void Output::copy(const Json& value) const { json_ = value; }
void Output::start_list() const { json_ = Json::array(); }
Output Output::append() const { return Output(json_.emplace_back()); }
void Output::start_object() const { json_ = Json::object(); }
Output Output::member(std::string_view key) const { return Output(json_[std::string(key)]); }

bool Input::present() const { return json_ != nullptr && !json_->is_null(); }

const Json& Input::json() const {
  if (json_ == nullptr) reject({});
  return *json_;
}

bool Input::boolean() const {
  if (!json().is_boolean()) reject("true or false");
  return json_->get<bool>();
}

uint64_t Input::natural(uint64_t most) const {
  const bool is_natural =
      json().is_number_unsigned() || (json_->is_number_integer() && json_->get<int64_t>() >= 0);
  if (!is_natural || json_->get<uint64_t>() > most) {
    reject(fmt::format("a whole number from 0 to {}", most));
  }
  return json_->get<uint64_t>();
}

int64_t Input::integer(int64_t least, int64_t most) const {
  const bool fits = json().is_number_unsigned()
                        ? json_->get<uint64_t>() <= static_cast<uint64_t>(most)
                        : json_->is_number_integer() && json_->get<int64_t>() >= least &&
                              json_->get<int64_t>() <= most;
  if (!fits) reject(fmt::format("a whole number from {} to {}", least, most));
  return json_->get<int64_t>();
}

double Input::real() const {
  if (!json().is_number()) reject("a number");
  return json_->get<double>();
}

const std::string& Input::text() const {
  if (!json().is_string()) reject("a string");
  return json_->get_ref<const std::string&>();
}

size_t Input::choice(std::span<const char* const> names) const {
  std::string list;
  for (size_t index = 0; index < names.size(); ++index) {
    if (text() == names[index]) return index;
    list += fmt::format("{}\"{}\"", index == 0 ? "" : ", ", names[index]);
  }
  reject("one of " + list);
}

uma_status Input::error() const { return error_from_wire(natural(~uint64_t{0})); }

size_t Input::length() const {
  if (!json().is_array()) reject("a list");
  return json_->size();
}

Input Input::element(size_t index) const {
  return {index < length() ? &(*json_)[index] : nullptr, this, {}, index};
}

std::vector<std::string_view> Input::keys() const {
  if (!json().is_object()) reject("an object");
  std::vector<std::string_view> all;
  for (const auto& entry : json_->get_ref<const Json::object_t&>()) all.emplace_back(entry.first);
  return all;
}

Input Input::member(std::string_view key) const {
  if (!json().is_object()) reject("an object");
  const auto entry = json_->find(key);
  return {entry != json_->end() ? &*entry : nullptr, this, key, kNoIndex};
}

std::string Input::path() const {
  if (parent_ == nullptr) return {};
  const std::string before = parent_->path();
  if (index_ != kNoIndex) return fmt::format("{}[{}]", before, index_);
  return fmt::format("{}{}{:.100}", before, before.empty() ? "" : ".", key_);
}

void Input::reject(const std::string& wanted) const {
  const Input* root = this;
  while (root->parent_ != nullptr) root = root->parent_;
  throw Failure(UMA_ERROR_PROTOCOL,
                fmt::format("a \"{}\" message is malformed: {} is {}", root->key_,
                            root == this ? "it" : '"' + path() + '"',
                            json_ == nullptr ? "missing" : "not " + wanted));
}

Document::Document() : json_(std::make_shared<Json>()) {}
Document::Document(Json&& json) : json_(std::make_shared<Json>(std::move(json))) {}

Document Document::parse(std::string_view text) { return Document(Json::parse(text)); }

// File names need not be UTF-8, and an error that quotes one must still arrive.
std::string Document::text() const {
  return json_->dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string_view serializing::take_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(std::min(names.find_first_not_of(", ", name.size()), names.size()));
  return name;
}

}  // namespace uma::control
