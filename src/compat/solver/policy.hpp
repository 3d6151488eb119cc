// Which calls the solver takes, with which options, and what becomes of a failure.
#pragma once

#include "compat/solver/arguments.hpp"

namespace eig::compat {

// Returns whether the backend that would run is faster than the replaced library, or EIGMG_MIN_N says so.
bool is_worth_taking(const Arguments& call, Index n);

// Returns the options of the environment, for the whole spectrum. It refuses a malformed EIGMG_MIN_N too.
Options environment_options(const Arguments& call);

// Returns the exception that is being handled, as an Error.
Error current_error();

// Returns whether the solver lacked memory or a device, and has left the input as it was.
bool can_be_retried(const Error& error);

// `info` cannot name the cause of a failure, so these put it on standard error. The second speaks only once.
void say_failed(const Arguments& call, const Error& error);
void say_forwarded(const Arguments& call, const Error& error);

}  // namespace eig::compat
