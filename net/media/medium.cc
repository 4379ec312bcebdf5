#include "net/media/medium.h"

#include "net/loop/platform.h"
#include "net/media/built_in.h"

namespace uma::media {

std::shared_ptr<Medium> open(Loop& loop, const Config& config) {
  if (auto* network = dynamic_cast<Network*>(&loop.platform())) return network->open(config);
  if (config.name == "shm") return open_shm(loop);
  if (config.name == "tcp") return open_tcp(loop);
  if (config.name == "verbs" || config.name == "ucx") return open_plugin(loop, config);
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                "there is no medium \"" + config.name + "\"; choose shm, tcp, verbs or ucx");
}

}  // namespace uma::media
