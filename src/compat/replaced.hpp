// Finding the library that a drop-in stands in front of.
#pragma once

namespace eig::compat {

// The next definition of a function among the loaded libraries, or null. It is never a drop-in's, and its
// library stays loaded.
void* find_replaced(const char* symbol) noexcept;

}  // namespace eig::compat

// In the drop-in's `function`: leaves the call to the replaced library, if one is loaded.
#define EIG_LEAVE_TO_REPLACED(function, ...)                                                    \
  if (static void* const replaced = eig::compat::find_replaced(#function); replaced != nullptr) \
  return reinterpret_cast<decltype(&(function))>(replaced)(__VA_ARGS__)
