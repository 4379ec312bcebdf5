// Files that the user has asked for by name.
#pragma once

#include <functional>
#include <ostream>
#include <string>

namespace uma::tools {

// Throws a Failure if write_output() could not make the file. It changes nothing.
void check_output(const std::string& path);
// An earlier file is replaced only by a whole new one. A link is followed, and a pipe or a device
// is written to. Throws a Failure.
void write_output(const std::string& path, const std::function<void(std::ostream&)>& fill);

// Neither need exist.
bool is_same_file(const std::string& one, const std::string& other);

}  // namespace uma::tools
