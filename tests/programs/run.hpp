// Runs a program as a user would.
#pragma once

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/backend.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace eig::test {

struct Outcome {
  int status;
  std::string out, err;

  // Standard output must be JSON objects, one on each line.
  [[nodiscard]] std::vector<nlohmann::json> objects() const {
    std::vector<nlohmann::json> parsed;
    std::istringstream lines(out);
    for (std::string line; std::getline(lines, line);) parsed.push_back(nlohmann::json::parse(line));
    return parsed;
  }
  [[nodiscard]] nlohmann::json object() const { return nlohmann::json::parse(out); }
};

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

// A shell command, run in `folder` on the backend under test.
inline Outcome run(const std::string& command, const Scratch& folder = Scratch()) {
  const Scratch streams;
  const std::string line =
      "export PATH='" EIGMG_BIN_DIR "':$PATH EIGMG_BACKEND=" + std::string(on_gpu() ? "cuda" : "cpu") +
      "; cd '" + (folder / ".").string() + "' && { " + command + "; } >'" + (streams / "out").string() +
      "' 2>'" + (streams / "err").string() + "'";
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, file_content(streams / "out"),
          file_content(streams / "err")};
}

inline Outcome succeeds(const std::string& command, const Scratch& folder = Scratch()) {
  Outcome outcome = run(command, folder);
  CAPTURE(command, outcome.out, outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.err.empty());
  return outcome;
}

inline Outcome fails(const std::string& command, int status, const std::string& cause,
                     const Scratch& folder = Scratch()) {
  Outcome outcome = run(command, folder);
  CAPTURE(command, cause, outcome.out, outcome.err);
  CHECK(outcome.status == status);
  CHECK(contains(outcome.err, cause));
  CHECK_FALSE(contains(outcome.out, " ok\n"));
  CHECK_FALSE(contains(outcome.out, "\"ok\":true"));
  return outcome;
}

}  // namespace eig::test
