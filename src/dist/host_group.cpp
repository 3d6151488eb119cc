#include "dist/host_group.hpp"

#include <algorithm>

namespace eig::impl {

bool HostGroup::holds_for_all(bool holds) { return std::ranges::min(all_gather(holds ? 1 : 0)) == 1; }

Index HostGroup::sum_on_host(Index own) {
  Index sum = 0;
  for (const auto& [where, value] : all_gather(std::array<Index, 2>{host(), own}))
    sum += where == host() ? value : 0;
  return sum;
}

std::string HostGroup::share(std::string text, int root) {
  text.resize(all_gather(text.size()).at(static_cast<std::size_t>(root)));
  broadcast(std::as_writable_bytes(std::span(text)), root);
  return text;
}

void HostGroup::require_same(const std::string& lines) {
  std::istringstream first(share(lines)), own(lines);
  while (first || own) {
    std::string theirs, mine;
    std::getline(first, theirs);
    std::getline(own, mine);
    if (mine == theirs) continue;
    fail(ErrorCode::invalid_argument, "rank ", process(), " has \"", mine, "\" where rank 0 has \"", theirs,
         "\"; all ranks must give the same");
  }
}

}  // namespace eig::impl
