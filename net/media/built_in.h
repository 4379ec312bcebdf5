// The media behind open().
#pragma once

#include "net/media/medium.h"

namespace uma::media {

std::shared_ptr<Medium> open_shm(Loop& loop);
std::shared_ptr<Medium> open_tcp(Loop& loop);
std::shared_ptr<Medium> open_plugin(Loop& loop, const Config& config);

struct Plugin;
// Throws a Failure that says what to install.
const Plugin& load_plugin(const std::string& name);

}  // namespace uma::media
