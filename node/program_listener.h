// The socket on which programs reach their node, up to and including their hello.
#pragma once

#include <list>

#include "base/fd.h"
#include "net/loop/loop.h"
#include "protocol/program/messages.h"

namespace uma::node {

struct ProgramConnection {
  Fd socket;
  int pid;
  uint32_t uid;
  program::Hello hello;  // of this version, and its strings are terminated
};

class ProgramListener {
 public:
  // A Failure from `on_hello` is sent to the program, so the socket must then still be there.
  ProgramListener(Loop& loop, std::string path, std::function<void(ProgramConnection&)> on_hello);
  ~ProgramListener();

 private:
  struct Waiting {
    Fd socket;
    std::unique_ptr<Watch> watch;
  };

  void accept();
  void read_hello(std::list<Waiting>::iterator waiting);

  Loop& loop_;
  std::string path_;
  std::function<void(ProgramConnection&)> on_hello_;
  Fd listener_;
  Watch watch_;
  Timer resume_;
  std::list<Waiting> waiting_;  // oldest first
};

}  // namespace uma::node
