// The CPU's one lane, for code that a whole thread block runs on a GPU.
#pragma once

namespace eig::impl {

struct SingleThread {
  static int count() { return 1; }
  static int index() { return 0; }
  static bool any(bool mine) { return mine; }
};

}  // namespace eig::impl
