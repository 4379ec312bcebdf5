// Every kind of blocking call, as short routines that check their own results.
//
// A routine returns the first error, and throws if a call that succeeds gives a wrong result. It
// destroys the teams that it made, so that nobody waits for this rank in them.
#pragma once

#include <uma/uma.h>

#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace uma::test {

struct Trial {
  uma_team team;
  uint32_t salt;  // the same at every rank; it makes one trial's data differ from another's
  size_t words;   // in a rank's block
  // Gives back what the routine took. After an error, it must wait until the team has shrunk.
  std::vector<std::function<uma_status()>> clean_ups;

  int rank() const { return uma_team_rank(team); }
  int size() const { return uma_team_size(team); }
  // Latest first. Returns at the first error, and may then be called again for the rest.
  uma_status clean_up();
};

struct Routine {
  std::string_view name;
  uma_status (*run)(Trial&);
};

std::span<const Routine> routines();

}  // namespace uma::test
