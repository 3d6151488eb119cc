#include "compat/shim/replaced.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Marks a library as one of the drop-ins. */
__attribute__((visibility("default"))) void eigmg_drop_in(void) {}

/* This is held while the libraries are listed. glibc would leave its own lock on that list held in a child.
 */
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&listing); }
static void unlock(void) { pthread_mutex_unlock(&listing); }

__attribute__((constructor)) static void hold_listing_over_forks(void) {
  pthread_atfork(lock, unlock, unlock);
}

/* Returns a handle, or null if the library is not loaded. */
static void* hold(const char* path) { return dlopen(path, RTLD_LAZY | RTLD_NOLOAD); }

static bool is_foreign(void* function) {
  Dl_info place;
  if (function == NULL || dladdr(function, &place) == 0) return false;
  void* const library = hold(place.dli_fname);
  return library != NULL && dlsym(library, "eigmg_drop_in") == NULL;
}

struct listed {
  int remaining;
  char path[PATH_MAX];
};

static int take_path(struct dl_phdr_info* library, size_t size, void* found) {
  (void)size;
  struct listed* const listed = found;
  if (listed->remaining-- > 0) return 0;
  snprintf(listed->path, sizeof listed->path, "%s", library->dlpi_name);
  return 1;
}

/* Gets the path of the k-th library that is loaded, if there are so many. */
static bool nth_library(int k, struct listed* listed) {
  listed->remaining = k;
  lock();
  const bool exists = dl_iterate_phdr(take_path, listed) != 0;
  unlock();
  return exists;
}

/* The loader's own search misses what a plug-in or a Python module has brought along. A library that comes
 * before `after` may be a wrapper that calls the drop-in. */
static void* search_libraries(const char* symbol, const char* after) {
  struct listed listed;
  void* found = NULL;
  for (int k = 0; found == NULL && nth_library(k, &listed); ++k) {
    void* const library = after == NULL ? hold(listed.path) : NULL;
    if (after != NULL && strcmp(listed.path, after) == 0) after = NULL;
    if (library == NULL) continue;
    found = dlsym(library, symbol);
    if (!is_foreign(found)) found = NULL;
    dlclose(library);
  }
  dlerror(); /* The caller must not see these searches as its own failure. */
  return found;
}

static void* search_replaced(const char* symbol) {
  void* const next = dlsym(RTLD_NEXT, symbol);
  if (is_foreign(next)) return next;
  Dl_info place;
  struct link_map* self = NULL;
  if (dladdr1(&listing, &place, (void**)&self, RTLD_DL_LINKMAP) == 0) return NULL;
  return search_libraries(symbol, self->l_name);
}

void* find_replaced(struct replaced* replaced) {
  if (!replaced->is_known) {
    void* const library = replaced->library != NULL ? hold(replaced->library) : NULL;
    replaced->function =
        library != NULL ? dlsym(library, replaced->symbol) : search_replaced(replaced->symbol);
    replaced->is_known = true;
  }
  return replaced->function;
}

void* find_function(const char* symbol) {
  void* const global = dlsym(RTLD_DEFAULT, symbol);
  return global != NULL ? global : search_libraries(symbol, NULL);
}
