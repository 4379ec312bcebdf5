// Chooses what computes in the switch.
#pragma once

#include "net/loop/loop.h"
#include "switchd/switch.h"

namespace uma::switchd {

std::unique_ptr<Engine> make_switch_engine(Loop& loop, Switch& fabric);

}  // namespace uma::switchd
