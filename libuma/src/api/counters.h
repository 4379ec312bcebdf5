// The start of a session's counting.
#pragma once

namespace uma::lib {

class Session;

// Until the session ends, the node can read what libuma/src/trap/tally.h counts.
void share_tally(Session& session);

}  // namespace uma::lib
