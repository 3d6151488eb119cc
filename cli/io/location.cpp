#include "io/location.hpp"

#include "io/words.hpp"

namespace eig::io {

Location locate(const std::string& name) {
  for (std::size_t colon = name.find(':', 1); colon != name.npos; colon = name.find(':', colon + 1)) {
    std::error_code absent;
    if (std::filesystem::exists(name.substr(0, name.find('/', colon)), absent)) continue;
    const std::string file = name.substr(0, colon), dataset = name.substr(colon + 1);
    if (dataset.starts_with('/')) return {file, dataset};
    if (has_hdf5_ending(file)) return {file, '/' + dataset};
  }
  return {name, ""};
}

std::string ending_of(const std::string& file) {
  return lower_case(std::filesystem::path(file).extension().string());
}

bool has_hdf5_ending(const std::string& file) {
  const std::string ending = ending_of(file);
  return ending == ".h5" || ending == ".hdf5" || ending == ".hdf" || ending == ".he5" || ending == ".mat";
}

}  // namespace eig::io
