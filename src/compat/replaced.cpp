#include "compat/replaced.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <mutex>
#include <string>
#include <vector>

#include "eig/export.h"

// Marks a library as one of the drop-ins.
extern "C" EIGMG_EXPORT void eigmg_drop_in() {}

namespace eig::compat {

namespace {

// This is held while the libraries are listed. glibc would leave its own lock on that list held in a child.
constinit std::mutex listing;

[[gnu::constructor]] void hold_listing_over_forks() {
  const auto unlock = [] { listing.unlock(); };
  pthread_atfork([] { listing.lock(); }, unlock, unlock);
}

// Returns a handle that is never closed, or null if the library is not loaded.
void* hold(const char* path) { return dlopen(path, RTLD_LAZY | RTLD_NOLOAD); }

bool is_replaced(void* function) {
  Dl_info place;
  if (function == nullptr || dladdr(function, &place) == 0) return false;
  void* const library = hold(place.dli_fname);
  return library != nullptr && dlsym(library, "eigmg_drop_in") == nullptr;
}

// A library ahead of this one may be a wrapper that calls it.
std::vector<std::string> libraries_after_this() {
  static const char here = 0;
  Dl_info place;
  link_map* self = nullptr;
  if (dladdr1(&here, &place, reinterpret_cast<void**>(&self), RTLD_DL_LINKMAP) == 0) return {};
  std::vector<std::string> paths;
  const std::lock_guard lock(listing);
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  auto own = paths.begin();
  while (own != paths.end() && *own != self->l_name) ++own;
  return {own == paths.end() ? own : own + 1, paths.end()};
}

void* find_replaced(const char* symbol) {
  if (void* const next = dlsym(RTLD_NEXT, symbol); is_replaced(next)) return next;
  // RTLD_NEXT misses what a plug-in or a Python module has brought along.
  for (const std::string& path : libraries_after_this()) {
    void* const library = hold(path.c_str());
    if (library == nullptr) continue;
    void* const found = dlsym(library, symbol);
    const bool wanted = is_replaced(found);
    dlclose(library);
    if (wanted) return found;
  }
  dlerror();  // The caller must not see these searches as its own failure.
  return nullptr;
}

}  // namespace

void* Replaced::find() noexcept {
  if (!is_known_) {
    function_ = find_replaced(symbol_);
    is_known_ = true;
  }
  return function_;
}

}  // namespace eig::compat
