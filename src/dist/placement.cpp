#include "dist/placement.hpp"

#include <algorithm>

#include "device/cuda/cuda_device.hpp"

namespace eig::impl {

int Placement::ranks_on_host(int rank) const {
  return static_cast<int>(std::ranges::count(ranks, host_view(ranks)[rank].host, &RankLocation::host));
}

int Placement::ranks_on_device(int rank) const {
  const RankLocation& own = host_view(ranks)[rank];
  return static_cast<int>(std::ranges::count_if(
      ranks, [&](const RankLocation& other) { return other.host == own.host && other.card == own.card; }));
}

bool Placement::has_distinct_gpus() const {
  bool distinct = on_gpu();
  for (int rank = 0; rank < size(); ++rank) distinct = distinct && ranks_on_device(rank) == 1;
  return distinct;
}

std::vector<int> choose_gpus(const PlacementRequest& request) {
  const bool wants_cuda = request.backend == Backend::cuda || !request.devices.empty();
  const bool wants_cpu = request.backend == Backend::cpu || (!wants_cuda && request.ranks);
  if (wants_cuda && wants_cpu)
    fail(ErrorCode::invalid_argument, "ngpu and devices are for the CUDA backend; on the CPU, give ranks");
  if (wants_cuda && request.ranks.value_or(1) > 1)
    fail(ErrorCode::invalid_argument, "ranks is for the CPU backend; on GPUs, give ngpu or devices");
  if (wants_cpu) return {};

  const GpuCensus gpus = count_gpus();
  if (gpus.count == 0 && !wants_cuda) return {};
  std::vector<int> chosen = request.devices.empty() ? std::vector{0} : request.devices;
  if (const int last = std::ranges::max(chosen); last >= gpus.count) {
    fail(ErrorCode::no_device, "GPU ", last, " was asked for, but this machine has ", gpus.count,
         gpus.count == 1 ? " GPU" : " GPUs", gpus.count == 0 ? ": " : "", gpus.why_none);
  }
  return chosen;
}

}  // namespace eig::impl
