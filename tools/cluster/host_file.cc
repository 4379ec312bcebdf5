// Every word is a host, a range of hosts, a count or a setting. Anything else is refused, so that
// no host is dropped in silence.
#include "tools/cluster/host_file.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>
#include <utility>

#include "base/failure.h"
#include "protocol/fabric/address.h"
#include "topology/document.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

constexpr size_t kNotFound = std::string::npos;
constexpr size_t kMaxHostNameBytes = 253;

[[noreturn]] void refuse_list(const std::string& sentence) {
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, sentence);
}

bool consists_of(std::string_view text, int (*is_kind)(int), std::string_view also = {}) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_kind(static_cast<unsigned char>(c)) != 0 || also.find(c) != kNotFound;
  });
}

bool is_count(std::string_view word) { return consists_of(word, isdigit); }

bool is_ipv6(const std::string& word) {
  in6_addr address{};
  return inet_pton(AF_INET6, word.c_str(), &address) == 1;
}

// Blanks comments and no-break spaces, and keeps the line ends.
std::string without_comments(std::string text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    size_t length = rest.starts_with("\xC2\xA0") ? 2 : 0;
    if (rest[0] == '#' || rest.starts_with("//")) length = std::min(rest.find('\n'), rest.size());
    // One that is never closed stays, and is refused as a word.
    if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == kNotFound) break;
      length = end + 2;
    }
    for (size_t i = at; i < at + length; ++i) text[i] = text[i] == '\n' ? '\n' : ' ';
  }
  return text;
}

// Split at spaces, commas and semicolons outside brackets. "slots = 4" is one word.
Words words_of_line(std::string_view line) {
  Words words;
  bool in_brackets = false;
  bool ended = true;
  for (const char c : line) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (c == ' ' || c == '\t' || (!in_brackets && (c == ',' || c == ';'))) {
      ended = !in_brackets && (words.empty() || words.back().back() != '=');
      continue;
    }
    if (words.empty() || (ended && c != '=')) words.emplace_back();
    words.back() += c;
    ended = false;
  }
  return words;
}

// "slots=4", "binding=user:0", or the first word of "slots 4". Not "host:4:ifhn=x".
bool is_setting(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == kNotFound) return word == "slots" || word == "max_slots" || word == "max-slots";
  return consists_of(word.substr(0, equals), isalpha, "_-");
}

// Without the user and the count of "user@host", "host:4", "[::1]:4", "host*4" and "4*host".
std::string host_part(std::string word) {
  word.erase(0, word.find('@') + 1);
  if (const size_t star = word.find('*'); star != kNotFound) {
    if (is_count(word.substr(star + 1)))
      word.erase(star);
    else if (is_count(word.substr(0, star)))
      word.erase(0, star + 1);
  }
  const size_t colon = word.find(':');
  const size_t bracket = word.find(']');
  if (word.starts_with('[') && colon < bracket && bracket != kNotFound) {
    word = word.substr(1, bracket - 1);
    return is_ipv6(word) ? word : "";
  }
  if (colon == kNotFound || is_ipv6(word)) return word;
  // What follows must not be another host.
  std::istringstream suffixes(word.substr(colon + 1) + ':');
  for (std::string suffix; std::getline(suffixes, suffix, ':');) {
    if (is_setting(suffix)) break;
    if (!is_count(suffix)) return "";
  }
  return word.substr(0, colon);
}

void check_host_count(size_t count) {
  if (count > kMaxNodes) refuse_list(fmt::format("over {} hosts", kMaxNodes));
}

// "08-10,12" gives 08, 09, 10 and 12.
Words numbers_in(const std::string& ranges) {
  Words numbers;
  std::istringstream parts(ranges + ',');
  for (std::string part; std::getline(parts, part, ',');) {
    const std::string from = part.substr(0, part.find('-'));
    const std::string to = part.substr(part.find('-') + 1);
    const bool plain = is_count(from) && is_count(to) && std::max(from.size(), to.size()) < 10;
    if (!plain || std::stoul(from) > std::stoul(to)) {
      refuse_list(quote(part) + " is not a rising range of numbers, such as 01-16");
    }
    for (auto number = std::stoul(from); number <= std::stoul(to); ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, from.size()));
      check_host_count(numbers.size());
    }
  }
  return numbers;
}

// Slurm's "rack[1-2]n[01-18]".
Words expand_ranges(std::string_view pattern) {
  Words hosts{""};
  while (!pattern.empty() && hosts[0].size() <= kMaxHostNameBytes) {
    const size_t close = pattern.find(']');
    const bool is_range = pattern[0] == '[' && close != kNotFound;
    const size_t length =
        is_range ? close + 1
                 : std::min({pattern.find('[', 1), pattern.size(), kMaxHostNameBytes + 1});
    const Words endings = is_range ? numbers_in(std::string(pattern.substr(1, close - 1)))
                                   : Words{std::string(pattern.substr(0, length))};
    check_host_count(hosts.size() * endings.size());
    for (const std::string& start : std::exchange(hosts, {})) {
      for (const std::string& ending : endings) hosts.push_back(start + ending);
    }
    pattern.remove_prefix(length);
  }
  return hosts;
}

bool could_be_host(const std::string& host) {
  return consists_of(host, isalnum, ".-_:") && host.size() <= kMaxHostNameBytes && host[0] != '-' &&
         !is_count(host);
}

class HostCollector {
 public:
  void add_line(const std::string& line) {
    Words words = words_of_line(line);
    // Grid Engine's "host 4 queue@host processors".
    if (words.size() > 2 && words.size() < 5 && is_count(words[1]) &&
        words[2].find('@') != kNotFound)
      words.resize(1);
    for (size_t index = 0; index < words.size(); ++index) {
      // A count, or the rest of a setting such as "binding=user:0-3,8-11".
      if (index == 0 || !(consists_of(words[index], isdigit, "+-") || is_setting(words[index])))
        add_word(words[index]);
    }
  }

  Words take() { return std::move(hosts_); }

 private:
  void add_word(const std::string& word) {
    for (const std::string& host : expand_ranges(host_part(word))) {
      if (!could_be_host(host))
        refuse_list(quote(word) + " is not a host name, an address or a range such as n[1-4]");
      // IMEX's lists hold these for nodes that are not there.
      if (host == "0.0.0.0" || host == "::") continue;
      std::string name = host.substr(0, host.find_last_not_of('.') + 1);
      for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      if (names_.insert(name).second) hosts_.push_back(host);
      check_host_count(hosts_.size());
    }
  }

  Words hosts_;
  std::set<std::string> names_;
};

}  // namespace

Words parse_host_list(std::string_view text, const std::string& origin) {
  std::istringstream lines;
  try {
    lines.str(without_comments(topology::decode(text)));
  } catch (const topology::Mistake& mistake) {
    refuse_list(fmt::format("{}: {}", origin, mistake.sentence));
  }
  HostCollector collector;
  size_t number = 1;
  try {
    for (std::string line; std::getline(lines, line); ++number) collector.add_line(line);
  } catch (const Failure& failure) {
    refuse_list(fmt::format("{}:{}: {}", origin, number, failure.what()));
  }
  Words hosts = collector.take();
  if (hosts.empty()) refuse_list(origin + " lists no host; 0.0.0.0 stands for none");
  return hosts;
}

}  // namespace uma::tools
