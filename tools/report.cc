// uma report: writes one HTML page on what a fabric did.
#include <fmt/core.h>

#include <iostream>

#include "tools/commands.h"
#include "tools/launch/manager.h"
#include "tools/options/manager_options.h"
#include "tools/report/output.h"
#include "tools/report/page.h"
#include "tools/report/recording.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

struct ReportArguments {
  ManagerOptions manager;
  std::string trace;
  std::string output = "uma-report.html";
};

Recording look_at(const Manager& manager) {
  Recording recording{.title = "Since the fabric started"};
  recording.status = manager.status();
  recording.began_us = recording.status.at("manager").at("started_us");
  recording.find_sources();
  return recording;
}

int report(const ReportArguments& options) {
  const bool prints = options.output == "-";
  const bool stored = !options.trace.empty();
  if (stored && !(options.manager.dir + options.manager.address).empty()) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "name a trace or a fabric, not both");
  }
  if (stored && is_same_file(options.trace, options.output)) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the report would replace its trace");
  }
  if (!prints) check_output(options.output);
  const std::string page =
      render_report(stored ? Recording::load(options.trace) : look_at(options.manager.find()));
  if (prints) {
    if (!(std::cout << page << std::flush)) throw_errno("cannot write the report");
  } else {
    write_output(options.output, [&](std::ostream& out) { out << page; });
    fmt::print("Wrote {}\n", printable(options.output));
  }
  return 0;
}

}  // namespace

void declare_report(Command uma) {
  Command command = uma.subcommand("report", "Write an HTML page on what a fabric did");
  auto& options = command.make<ReportArguments>();
  command.text("TRACE", "", options.trace, "A file from --trace; without it, the standing fabric");
  command.text("-o,--output", "FILE", options.output,
               "The page, or - to print it (uma-report.html)");
  options.manager.declare(command);
  command.action([&options] { return report(options); });
}

}  // namespace uma::tools
