/* Finding the program's own functions, wherever it has loaded them. Their libraries stay loaded afterwards.
 */
#pragma once

#include <stdatomic.h>

/* The next definition of a function that a drop-in exports. The first search is remembered without a lock,
 * which a forked child could inherit. */
struct replaced {
  const char* symbol;
  const char* library; /* The soname of the library to ask if it is loaded, or null. */
  _Atomic(void*) function;
  atomic_bool is_known;
};

/* Returns the function, or null if there is none. It is never a drop-in's. */
void* find_replaced(struct replaced* replaced);

/* Returns a function that no drop-in exports, such as one of BLACS, or null. */
void* find_function(const char* symbol);

/* Within the drop-in's function `name`, this leaves the call to the replaced library, if one is loaded. */
#define LEAVE_TO_REPLACED(name, ...)                   \
  static struct replaced replaced = {.symbol = #name}; \
  if (find_replaced(&replaced) != NULL) return ((__typeof__(&(name)))replaced.function)(__VA_ARGS__)
