// What the flags that both programs share have asked for, and how a program ends.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "eig/eig.hpp"
#include "io/precision.hpp"

namespace eig::program {

// Returns the name of an option's environment variable.
std::string variable_of(const std::string& option);

struct Settings {
  // Names and text for Options::set.
  std::map<std::string, std::string> given;
  std::optional<io::Precision> precision;
  std::optional<Triangle> triangle;
  bool json = false;

  // Returns the text of an option's flag, or else of its environment variable.
  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;
  [[nodiscard]] bool has_checkpoint() const { return !find("checkpoint").value_or("").empty(); }
  [[nodiscard]] bool keeps_checkpoint() const { return options().get("keep-checkpoint") == "on"; }
  // Returns the environment's options, changed by the flags. The full check is on unless one of them turns it
  // off. Progress goes to the display.
  [[nodiscard]] Options options() const;
};

enum Status { kSuccess = 0, kWrongResult = 1, kBadInput = 2, kNoRoom = 3, kFault = 4 };

struct Failure {
  Status status;
  std::string cause;
  std::optional<Result> refused = std::nullopt;
  double metric_condition = 0;
};

// Runs `body`. If it throws, prints "program: cause" on standard error and returns the failure.
std::optional<Failure> attempt(const char* program, const std::function<void()>& body);

// Does all of main(): runs `body` with signals handled and, under a launcher, within MPI. Returns its status.
int run_program(const char* program, int argc, const char* const* argv, const std::function<Status()>& body);

}  // namespace eig::program
