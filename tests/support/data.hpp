// Public test matrices, which are kept beside the checkout and not in it.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>

namespace eig::test {

// Finds a file or folder of the data. If it is absent, this says so in a line that scripts/test collects.
inline std::optional<std::filesystem::path> find_data(const std::filesystem::path& name) {
  const char* chosen = std::getenv("EIGMG_DATA_DIR");
  const std::filesystem::path path = (chosen != nullptr ? chosen : EIGMG_DATA_DIR) / name;
  if (std::filesystem::exists(path)) return path;
  std::cout << "SKIPPED: " << path.string() << " is absent (set EIGMG_DATA_DIR)\n";
  return std::nullopt;
}

}  // namespace eig::test
