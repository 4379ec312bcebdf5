// The folder that holds one fabric's sockets, key and settings on one host.
#pragma once

#include <string>

namespace uma::tools {

class Folder {
 public:
  explicit Folder(const std::string& path);

  // `option` if it is not empty, or else UMA_DIR, or else /tmp/uma-<uid>. Throws a Failure if that
  // last one is there and is not this user's own folder.
  static Folder standing(const std::string& option);
  // A new folder in TMPDIR that only this user can enter.
  static Folder make_private();

  const std::string& path() const { return path_; }
  std::string file(const std::string& name) const { return path_ + "/" + name; }
  std::string key_file() const { return file("key"); }
  std::string topology_file() const { return file("topology.json"); }
  std::string address_file() const { return file("manager.address"); }

  // Throws a Failure unless it belongs to this user, and no other may write to it.
  void check_owner() const;
  // Whether a node on this host answers here.
  bool has_live_node() const;

 private:
  std::string path_;
};

}  // namespace uma::tools
