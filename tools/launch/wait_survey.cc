#include "tools/launch/wait_survey.h"

#include <fmt/core.h>
#include <poll.h>

#include <cstdlib>
#include <filesystem>

#include "base/fd.h"
#include "net/waits/account.h"
#include "protocol/program/messages.h"
#include "tools/launch/files.h"
#include "tools/symbols/symbolizer.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

// For all nodes together. A frozen one must not hold up the answer.
constexpr Duration kNodeLimit = 2s;

// The nodes that listen in the folder, each of which has been asked.
std::map<unsigned, Fd> ask_nodes(const Folder& folder) {
  std::map<unsigned, Fd> nodes;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path(), error)) {
    const std::string name = entry.path().filename();
    const auto node = static_cast<NodeId>(std::strtoul(&name[name.find('-') + 1], nullptr, 10));
    if (name != program::socket_name(node)) continue;
    Fd socket = connect_unix(entry.path());
    const program::Hello hello{program::kVersion, program::Hello::kSurvey};
    if (socket && send_message(socket.get(), bytes_of(hello))) nodes[node] = std::move(socket);
  }
  return nodes;
}

std::optional<std::string> read_answer(int socket, TimePoint deadline) {
  pollfd readable{socket, POLLIN, 0};
  const Duration left = std::max(deadline - Clock::now(), Duration{});
  program::Welcome answer{};
  std::vector<Fd> files;
  if (poll(&readable, 1, static_cast<int>(left / 1ms)) != 1 ||
      receive_message(socket, writable_bytes_of(answer), &files) <= 0 || files.size() != 1) {
    return std::nullopt;
  }
  return read_file(fmt::format("/proc/self/fd/{}", files[0].get()));
}

std::optional<messages::WaitSurvey> survey_nodes(const Folder& folder) {
  waits::Findings found;
  found.manager = waits::ManagerState::kSilent;
  const std::map<unsigned, Fd> nodes = ask_nodes(folder);
  const TimePoint deadline = Clock::now() + kNodeLimit;
  for (const auto& [node, socket] : nodes) {
    if (const auto text = read_answer(socket.get(), deadline)) {
      found.add(control::Document::parse(*text).as<messages::NodeWaits>("a node's survey"));
    } else {
      found.silent_nodes.insert(node);
    }
  }
  if (found.silent_nodes.size() == nodes.size()) return std::nullopt;
  return waits::account_for(std::move(found), {});
}

void find_lines(messages::WaitSurvey& survey) {
  Symbolizer symbolizer;
  std::map<std::string, std::string> lines;  // by "MODULE+0xOFFSET"
  const auto replace_end = [&](std::string& text) {
    constexpr std::string_view kLead = ", in ";
    const size_t lead = text.rfind(kLead);
    if (lead == std::string::npos) return;
    const size_t start = lead + kLead.size();
    if (const auto line = lines.find(text.substr(start)); line != lines.end())
      text.replace(start, std::string::npos, line->second);
  };
  for (messages::ProgramWaits& program : survey.ranks) {
    for (messages::ThreadWait& wait : program.waits) {
      if (!wait.module || !wait.offset) continue;
      lines[fmt::format("{}+{:#x}", *wait.module, *wait.offset)] = printable(
          describe(symbolizer.find(*wait.module, *wait.offset), *wait.module, *wait.offset));
      replace_end(wait.what);
    }
  }
  for (std::string& sentence : survey.waits) replace_end(sentence);
}

messages::WaitSurvey ask(const Manager& manager, const Folder* folder, Duration limit) {
  try {
    return manager.call(messages::SurveyWaits{}, limit);
  } catch (const Failure& failure) {
    if (folder == nullptr || failure.status() == UMA_ERROR_ACCESS_DENIED) throw;
    if (auto survey = survey_nodes(*folder)) return std::move(*survey);
    throw;
  }
}

}  // namespace

messages::WaitSurvey survey_waits(const Manager& manager, const Folder* folder, Duration limit) {
  messages::WaitSurvey survey = ask(manager, folder, limit);
  find_lines(survey);
  return survey;
}

std::vector<std::string> lines_of(const messages::WaitSurvey& survey, size_t most) {
  std::vector<std::string> lines;
  if (survey.waits.empty()) lines.emplace_back("no rank is waiting on the fabric");
  for (const std::span part : {std::span(survey.waits), std::span(survey.others)}) {
    std::ranges::copy(part.first(std::min(most, part.size())), std::back_inserter(lines));
    if (part.size() > most) lines.push_back(fmt::format("and {} more", part.size() - most));
  }
  return lines;
}

}  // namespace uma::tools
