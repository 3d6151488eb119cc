/* libeigmg_elpa: the handle and its settings. Where ELPA itself is loaded too, it gets these calls, so that
 * the rest of it keeps working. */
#include <stdio.h>

#include "compat/shim/shim.h"

enum { ELPA_OK = 0, ELPA_ERROR = -1, ELPA_ERROR_ENTRY_NOT_FOUND = -2, ELPA_ERROR_SETUP = -6 };

/* A handle is the head of a list. It keeps any name, since most of ELPA's only tune what is not there. */
struct setting {
  struct setting* next;
  double value;
  char name[];
};

static struct setting* find(struct setting* handle, const char* name) {
  struct setting* found = handle->next;
  while (found != NULL && strcmp(found->name, name) != 0) found = found->next;
  return found;
}

static int set(struct setting* handle, const char* name, double value) {
  struct setting* entry = find(handle, name);
  if (entry == NULL) {
    entry = malloc(sizeof *entry + strlen(name) + 1);
    if (entry == NULL) return ELPA_ERROR;
    memcpy(entry->name, name, strlen(name) + 1);
    entry->next = handle->next;
    handle->next = entry;
  }
  entry->value = value;
  return ELPA_OK;
}

#pragma GCC visibility push(default)

int elpa_init(int version) {
  LEAVE_TO_REPLACED(elpa_init, version);
  return ELPA_OK;
}

void elpa_uninit(int* status) {
  LEAVE_TO_REPLACED(elpa_uninit, status);
  *status = ELPA_OK;
}

struct setting* elpa_allocate(int* status) {
  LEAVE_TO_REPLACED(elpa_allocate, status);
  struct setting* const handle = calloc(1, sizeof *handle);
  *status = handle != NULL ? ELPA_OK : ELPA_ERROR;
  return handle;
}

void elpa_deallocate(struct setting* handle, int* status) {
  LEAVE_TO_REPLACED(elpa_deallocate, handle, status);
  while (handle != NULL) {
    struct setting* const next = handle->next;
    free(handle);
    handle = next;
  }
  *status = ELPA_OK;
}

int elpa_setup(struct setting* handle) {
  LEAVE_TO_REPLACED(elpa_setup, handle);
  static const char* const needed[] = {"na",          "nblk",       "local_nrows", "mpi_comm_parent",
                                       "process_row", "process_col"};
  const bool has_grid = find(handle, "mpi_comm_rows") != NULL && find(handle, "mpi_comm_cols") != NULL;
  for (size_t k = 0; k < sizeof needed / sizeof *needed - (has_grid ? 2 : 0); ++k) {
    if (find(handle, needed[k]) != NULL) continue;
    fprintf(stderr, "eigmg: elpa_setup failed: \"%s\" has not been set\n", needed[k]);
    return ELPA_ERROR_SETUP;
  }
  return ELPA_OK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be parenthesized here. */
#define ACCESSORS(kind, Type)                                                                \
  void elpa_set_##kind(struct setting* handle, const char* name, Type value, int* status) {  \
    LEAVE_TO_REPLACED(elpa_set_##kind, handle, name, value, status);                         \
    *status = set(handle, name, value);                                                      \
  }                                                                                          \
  void elpa_get_##kind(struct setting* handle, const char* name, Type* value, int* status) { \
    LEAVE_TO_REPLACED(elpa_get_##kind, handle, name, value, status);                         \
    const struct setting* const entry = find(handle, name);                                  \
    if (entry != NULL) *value = (Type)entry->value;                                          \
    *status = entry != NULL ? ELPA_OK : ELPA_ERROR_ENTRY_NOT_FOUND;                          \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

ACCESSORS(integer, int)
ACCESSORS(float, float)
ACCESSORS(double, double)

const char* elpa_strerr(int status) {
  LEAVE_TO_REPLACED(elpa_strerr, status);
  if (status == ELPA_ERROR_ENTRY_NOT_FOUND) return "The setting has no value";
  return status == ELPA_OK ? "Success" : "The call failed; standard error has the cause";
}

#pragma GCC visibility pop
