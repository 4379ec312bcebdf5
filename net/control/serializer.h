// The one serializer of control messages: any struct with UMA_FIELDS, to JSON and back.
//
// The JSON library is slow to compile, so these templates reach it only through Input and Output.
// An empty std::optional member has no key. An enum is a number, or a name if there is a
// names_of(Enum) that lists its values from 0.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/failure.h"
#include "net/control/fields.h"

namespace uma::control {

using Json = nlohmann::json;

// A JSON value that is being written.
class Output {
 public:
  explicit Output(Json& json) : json_(json) {}

  void boolean(bool value) const;
  void natural(uint64_t value) const;
  void integer(int64_t value) const;
  void real(double value) const;
  void text(std::string_view value) const;
  void copy(const Json& value) const;
  void start_list() const;
  Output append() const;
  void start_object() const;
  Output member(std::string_view key) const;

 private:
  Json& json_;
};

// A JSON value that is being read. Asking for what it is not throws UMA_ERROR_PROTOCOL, with the
// way to it from the root.
class Input {
 public:
  Input(const Json& root, std::string_view method) : json_(&root), key_(method) {}

  // False for null, and for a member that is missing.
  bool present() const;
  bool boolean() const;
  uint64_t natural(uint64_t most) const;
  int64_t integer(int64_t least, int64_t most) const;
  double real() const;
  const std::string& text() const;
  size_t choice(std::span<const char* const> names) const;
  uma_status error() const;
  const Json& json() const;
  size_t length() const;
  Input element(size_t index) const;
  std::vector<std::string_view> keys() const;
  Input member(std::string_view key) const;

 private:
  Input(const Json* json, const Input* parent, std::string_view key, size_t index)
      : json_(json), parent_(parent), key_(key), index_(index) {}
  std::string path() const;
  [[noreturn]] void reject(const std::string& wanted) const;

  static constexpr size_t kNoIndex = ~size_t{0};
  const Json* json_;  // null if it is missing
  const Input* parent_ = nullptr;
  std::string_view key_;  // at the root, the method
  size_t index_ = kNoIndex;
};

template <class T>
void serialize(const Output& output, const T& value);
template <class T>
void deserialize(const Input& input, T& value);

// Any JSON value, which is cheap to copy and can be passed on without knowing its type.
class Document {
 public:
  Document();
  explicit Document(Json&& json);

  template <class T>
  static Document of(const T& value) {
    if constexpr (std::is_same_v<T, Document>) {
      return value;
    } else {
      Document document;
      serialize(Output(*document.json_), value);
      return document;
    }
  }
  // `method` is for the Failure's sentence.
  template <class T>
  T as(std::string_view method) const {
    T value{};
    deserialize(Input(*json_, method), value);
    return value;
  }

  // `text` must have come from text().
  static Document parse(std::string_view text);
  std::string text() const;
  const Json& json() const { return *json_; }

 private:
  std::shared_ptr<Json> json_;
};

namespace serializing {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

// Such as VirtualAddress.
template <class T>
concept Wrapper = requires(T wrapper) { requires sizeof wrapper.value == sizeof wrapper; };

// Takes the first of "a, b, c".
std::string_view take_name(std::string_view& names);

template <class T, class Visit>
void each_field(T& value, const Visit& visit) {
  const auto visit_all = [&](std::string_view names, auto&... fields) {
    (visit(take_name(names), fields), ...);
  };
  if constexpr (requires { value.visit_fields(visit_all); }) {
    value.visit_fields(visit_all);
  } else if constexpr (!std::is_empty_v<T>) {
    visit_fields_of(value, visit_all);
  }
}

struct FieldWriter {
  const Output& object;

  template <class T>
  void operator()(std::string_view key, T& field) const {
    if constexpr (kIs<T, Inline>) {
      if (field) each_field(*field, *this);
    } else if constexpr (kIs<T, std::optional>) {
      if (field) serialize(object.member(key), *field);
    } else {
      serialize(object.member(key), field);
    }
  }
};

struct FieldReader {
  const Input& object;

  template <class T>
  void operator()(std::string_view key, T& field) const {
    if constexpr (kIs<T, Inline>) {
      typename T::value_type value{};
      std::string_view first;
      each_field(value,
                 [&](std::string_view name, auto&) { first = first.empty() ? name : first; });
      if (!object.member(first).present()) return;
      each_field(value, *this);
      field = std::move(value);
    } else {
      deserialize(object.member(key), field);
    }
  }
};

}  // namespace serializing

template <class T>
void serialize(const Output& output, const T& value) {
  using serializing::kIs;
  if constexpr (std::is_same_v<T, Json>) {
    output.copy(value);
  } else if constexpr (std::is_same_v<T, Document>) {
    output.copy(value.json());
  } else if constexpr (std::is_same_v<T, bool>) {
    output.boolean(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    output.real(value);
  } else if constexpr (std::is_unsigned_v<T>) {
    output.natural(value);
  } else if constexpr (std::is_signed_v<T>) {
    output.integer(value);
  } else if constexpr (requires { names_of(value); }) {
    output.text(names_of(value).at(static_cast<size_t>(value)));
  } else if constexpr (std::is_enum_v<T>) {
    serialize(output, static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    output.text(value);
  } else if constexpr (kIs<T, std::optional>) {
    if (value) serialize(output, *value);
  } else if constexpr (kIs<T, std::vector>) {
    output.start_list();
    for (const auto& element : value) serialize(output.append(), element);
  } else if constexpr (kIs<T, std::tuple>) {
    output.start_list();
    std::apply([&](const auto&... parts) { (serialize(output.append(), parts), ...); }, value);
  } else if constexpr (kIs<T, std::map>) {
    output.start_object();
    for (const auto& [key, element] : value) serialize(output.member(key), element);
  } else if constexpr (serializing::Wrapper<T>) {
    serialize(output, value.value);
  } else {
    output.start_object();
    // One list of fields serves both directions, and this one only reads them.
    serializing::each_field(const_cast<T&>(value), serializing::FieldWriter{output});
  }
}

template <class T>
void deserialize(const Input& input, T& value) {
  using serializing::kIs;
  if constexpr (std::is_same_v<T, Json>) {
    value = input.json();
  } else if constexpr (std::is_same_v<T, Document>) {
    value = Document::of(input.json());
  } else if constexpr (std::is_same_v<T, bool>) {
    value = input.boolean();
  } else if constexpr (std::is_floating_point_v<T>) {
    value = input.real();
  } else if constexpr (std::is_unsigned_v<T>) {
    value = static_cast<T>(input.natural(std::numeric_limits<T>::max()));
  } else if constexpr (std::is_signed_v<T>) {
    using Limits = std::numeric_limits<T>;
    value = static_cast<T>(input.integer(Limits::min(), Limits::max()));
  } else if constexpr (std::is_same_v<T, uma_status>) {
    value = input.error();
  } else if constexpr (requires { names_of(value); }) {
    value = static_cast<T>(input.choice(names_of(value)));
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number{};
    deserialize(input, number);
    value = T{number};
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = input.text();
  } else if constexpr (kIs<T, std::optional>) {
    if (input.present()) deserialize(input, *(value = typename T::value_type{}));
  } else if constexpr (kIs<T, std::vector>) {
    // It grows as elements prove right, so a short text cannot ask for much memory.
    for (size_t i = 0, length = input.length(); i < length; ++i) {
      deserialize(input.element(i), value.emplace_back());
    }
  } else if constexpr (kIs<T, std::tuple>) {
    size_t i = 0;
    std::apply([&](auto&... parts) { (deserialize(input.element(i++), parts), ...); }, value);
  } else if constexpr (kIs<T, std::map>) {
    for (const std::string_view key : input.keys()) {
      deserialize(input.member(key), value[std::string(key)]);
    }
  } else if constexpr (serializing::Wrapper<T>) {
    deserialize(input, value.value);
  } else {
    serializing::each_field(value, serializing::FieldReader{input});
  }
}

}  // namespace uma::control
