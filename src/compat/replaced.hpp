// Finding the library that a drop-in stands in front of.
#pragma once

#include <atomic>

namespace eig::compat {

// The next definition of a function among the loaded libraries. It is never a drop-in's, and its library
// stays loaded. The first search is remembered without a lock, which a forked child could inherit.
class Replaced {
 public:
  constexpr explicit Replaced(const char* symbol) : symbol_(symbol) {}

  // Returns the function, or null if there is none.
  void* find() noexcept;

 private:
  const char* symbol_;
  std::atomic<void*> function_ = nullptr;
  std::atomic<bool> is_known_ = false;
};

}  // namespace eig::compat

// Within the drop-in's `function`, this leaves the call to the replaced library, if one is loaded.
#define EIG_LEAVE_TO_REPLACED(function, ...)                                                  \
  if (static constinit eig::compat::Replaced replaced(#function); replaced.find() != nullptr) \
  return reinterpret_cast<decltype(&(function))>(replaced.find())(__VA_ARGS__)
