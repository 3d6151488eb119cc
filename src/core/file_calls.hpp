// System calls on files that need more than one try.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "core/scalar.hpp"

namespace eig::impl {

// Returns whether an errno means a lack of disk space.
inline bool is_full(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

// Opens a new file without a name, or returns -1 and sets errno. Where the file system cannot make one, the
// file has a name for an instant, while it is empty.
inline int open_nameless(const std::string& directory) {
  int descriptor = open(directory.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor >= 0) return descriptor;
  std::string name = directory + "/eigmg-XXXXXX";
  descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

// Repeats move(bytes done, bytes left), a system call that may do less. Returns the bytes done, or -1.
template <class Move>
Index move_all(Index bytes, Move move) {
  Index done = 0;
  while (done < bytes) {
    const ssize_t moved = move(done, static_cast<std::size_t>(bytes - done));
    if (moved == 0) break;
    if (moved < 0 && errno != EINTR) return -1;
    done += greater(moved, 0);
  }
  return done;
}

}  // namespace eig::impl
