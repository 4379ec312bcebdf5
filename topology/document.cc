// Decodes a file, blanks what strict JSON forbids, and gives the JSON parser's events their places.
#include "topology/document.h"

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "topology/quantity.h"

namespace uma::topology {
namespace {

constexpr size_t kNowhere = std::string::npos;

// RapidJSON's own buffer starts with arithmetic on a null pointer, which is undefined.
struct Utf8Sink {
  using Ch = char;
  void Put(char byte) { text += byte; }

  std::string text;
};

// RapidJSON tells the encoding, by the byte order mark or else by JSON's rule on zero bytes.
std::string to_utf8(std::string_view bytes) {
  using namespace rapidjson;
  MemoryStream source(bytes.data(), bytes.size());
  AutoUTFInputStream<unsigned, MemoryStream> input(source);
  // Unchecked, so that a comment may be in any 8-bit encoding.
  if (input.GetType() == kUTF8) return std::string(bytes);
  Utf8Sink sink;
  bool valid = true;
  while (valid && input.Peek() != 0)
    valid = Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(input, sink);
  if (!valid || source.Tell() < bytes.size())
    throw Mistake{0, "this is neither UTF-8 nor UTF-16 text; save it as UTF-8"};
  return std::move(sink.text);
}

size_t end_of_string(const std::string& text, size_t quote) {
  size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

// The length of the comment or no-break space at `at`, or 0.
size_t filler_length(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("\xC2\xA0")) return 2;
  if (rest.starts_with("//") || rest[0] == '#') return std::min(rest.find('\n'), rest.size());
  if (!rest.starts_with("/*")) return 0;
  const size_t end = rest.find("*/", 2);
  if (end == kNowhere) throw Mistake{at, "this comment is never closed"};
  return end + 2;
}

// What a file looks like whose first line of content is this, or null if it may be JSON.
const char* other_format(std::string_view line) {
  if (line.starts_with('{') || line.find('\0') != kNowhere) return nullptr;
  if (line.starts_with('<')) return "XML, such as NCCL's or hwloc's topology";
  if (line.starts_with("```")) return "Markdown, with ``` lines around the JSON";
  if (line.starts_with('"')) return "settings without { } around them";
  if (line.starts_with('[')) {
    return line.size() > 1 && std::isalpha(static_cast<unsigned char>(line[1])) ? "INI or TOML"
                                                                                : nullptr;
  }
  if (line.find("GPU0") != kNowhere) return "the output of `nvidia-smi topo`";
  if (line.find('=') != kNowhere)
    return "KEY=VALUE lines, such as Slurm's topology.conf or fabricmanager.cfg";
  if (line.starts_with('-') || line.ends_with(':') || line.find(": ") != kNowhere) return "YAML";
  return "plain text or a list";
}

void refuse_other_formats(std::string_view text, std::string_view manual_page) {
  size_t at = 0;
  while ((at = text.find_first_not_of(" \t\n", at)) != kNowhere) {
    const size_t filler = filler_length(text, at);
    if (filler == 0) break;
    at += filler;
  }
  if (at == kNowhere) return;
  if (const char* format = other_format(text.substr(at, text.find('\n', at) - at))) {
    throw Mistake{at,
                  fmt::format("this looks like {}, which UMA does not read; {} describes its JSON",
                              format, manual_page)};
  }
}

// Blanks comments and trailing commas. Returns where each key and each value starts, in order.
std::vector<size_t> blank_and_index(std::string& text) {
  std::vector<size_t> starts;
  size_t open_comma = kNowhere;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (const size_t filler = filler_length(text, at); filler > 0) {
      text.replace(at, filler, filler, ' ');
      at += filler;
    } else if (c == ' ' || c == '\t' || c == '\n') {
      ++at;
    } else if (c == '\0') {
      throw Mistake{at, "there is a zero byte here; save the file as UTF-8 text"};
    } else if (c == ',' || c == ':' || c == ']' || c == '}') {
      if ((c == ']' || c == '}') && open_comma != kNowhere) text[open_comma] = ' ';
      open_comma = c == ',' ? at : kNowhere;
      ++at;
    } else {
      starts.push_back(at);
      open_comma = kNowhere;
      if (c == '"') {
        at = end_of_string(text, at);
      } else {
        at = c == '{' || c == '[' ? at + 1 : text.find_first_of(" \t\n,:[]{}\"/#\xC2", at + 1);
      }
    }
  }
  return starts;
}

class Builder : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Builder(std::vector<size_t> starts) : starts_(std::move(starts)) {}
  Value take() { return std::move(root_); }

  bool null() override { return add(Value::Kind::kNull); }
  bool boolean(bool value) override { return add(Value::Kind::kScalar, value ? "true" : "false"); }
  bool number_integer(int64_t n) override { return add(Value::Kind::kScalar, std::to_string(n)); }
  bool number_unsigned(uint64_t n) override { return add(Value::Kind::kScalar, std::to_string(n)); }
  bool number_float(double, const std::string& n) override { return add(Value::Kind::kScalar, n); }
  bool string(std::string& text) override { return add(Value::Kind::kScalar, text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return add(Value::Kind::kObject); }
  bool start_array(size_t) override { return add(Value::Kind::kList); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    key_offset_ = next_start();
    if (open_.back().keys.insert(name).second) return true;
    throw Mistake{key_offset_, fmt::format("the key {} appears twice", quote(name))};
  }

  bool parse_error(size_t read, const std::string&, const nlohmann::json::exception& e) override {
    std::string_view detail = e.what();
    const size_t dash = detail.find(" - ");
    detail = detail.substr(dash == kNowhere ? detail.find("] ") + 2 : dash + 3);
    detail = detail.substr(0, detail.find("; last read"));
    const bool bare = detail.starts_with("invalid literal");
    throw Mistake{std::min(read > 0 ? read - 1 : 0, next_start()),
                  bare ? "this is not JSON: keys and text need plain double quotes (\"), and "
                         "numbers need digits"
                       : fmt::format("this is not JSON: {}", detail.substr(0, 100))};
  }

 private:
  struct Open {
    Value* value;  // Stays valid: a parent grows only after its last child is closed.
    std::set<std::string> keys;
  };

  size_t next_start() { return next_ < starts_.size() ? starts_[next_++] : kNowhere; }

  bool add(Value::Kind kind, const std::string& text = {}) {
    Value& value = open_.empty() ? root_ : open_.back().value->items.emplace_back();
    value.kind = kind;
    value.text = text;
    value.offset = next_start();
    const bool in_list = !open_.empty() && open_.back().value->kind == Value::Kind::kList;
    // No real key is this long, and every element of a list holds a copy.
    value.key = in_list ? open_.back().value->key.substr(0, 64) : key_;
    value.key_offset = key_offset_;
    if (kind != Value::Kind::kList && kind != Value::Kind::kObject) return true;
    if (open_.size() == kMaxDocumentDepth) {
      throw Mistake{value.offset, fmt::format("nesting is limited to {}", kMaxDocumentDepth)};
    }
    open_.push_back({&value, {}});
    return true;
  }

  std::vector<size_t> starts_;
  size_t next_ = 0;
  Value root_;
  std::vector<Open> open_;
  std::string key_;
  size_t key_offset_ = 0;
};

}  // namespace

std::string decode(std::string_view bytes) {
  if (bytes.size() > kMaxDocumentBytes) {
    throw Mistake{0, fmt::format("the file is larger than {}", format_size(kMaxDocumentBytes))};
  }
  const std::string converted = to_utf8(bytes);
  bytes = converted;
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (!bytes.substr(i).starts_with("\r\n")) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

Value parse_document(std::string text, std::string_view manual_page) {
  refuse_other_formats(text, manual_page);
  std::vector<size_t> starts = blank_and_index(text);
  if (starts.empty()) throw Mistake{0, "the file has no settings; it needs an object in { }"};
  Builder builder(std::move(starts));
  nlohmann::json::sax_parse(text, &builder);
  return builder.take();
}

std::string place_of(std::string_view text, size_t offset) {
  size_t line = 1;
  size_t column = 1;
  for (const char c : text.substr(0, offset)) {
    const bool continues_a_character = (c & 0xC0) == 0x80;
    if (c == '\n') ++line;
    column = c == '\n' ? 1 : column + (continues_a_character ? 0 : 1);
  }
  return fmt::format("{}:{}", line, column);
}

}  // namespace uma::topology
