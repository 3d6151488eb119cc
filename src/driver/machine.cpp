#include "driver/machine.hpp"

#include "backend/host.hpp"
#include "backtransform/bulge_kernels.hpp"
#include "storage/scratch_file.hpp"

namespace eig::impl {

namespace {

// Left free on a card, for the kernels that CUDA loads on first use.
constexpr Index kDeviceReserve = Index{512} << 20;
// Left free on the host, for page tables, the libraries' buffers and the rest of the caller's program.
constexpr Index kHostReserve = Index{2} << 30;

}  // namespace

void Machine::refuse(Index needed, const std::string& remedy) const {
  if (address_space) address_space->refuse(address_space->ranks * (host_share + needed));
  if (budget_is_host)
    fail_for_memory(ErrorCode::host_memory, "on the host", needed * ranks, device_budget * ranks, remedy);
  fail_for_memory(ErrorCode::device_memory, ranks > 1 ? "on each rank's device" : "on the device", needed,
                  device_budget, remedy);
}

void Machine::refuse_disk(const std::string& scratch, Index needed) const {
  const ScratchDirectory directory(scratch);
  directory.require_usable(scratch_error);
  directory.refuse(needed, disk_budget);
}

Machine survey(Rank& rank, const Options::Details& options, int sharers, const HostShare& host, Index kept) {
  const DeviceTraits& traits = rank.device.traits();
  // The CPU backend's devices, the host tier and a scratch directory in memory draw on this, in that order.
  Index unclaimed =
      greater(host.free - lesser(kHostReserve, host.free / 8) - host.fixed - host.ranks * host.ring, 0);
  Index free = unclaimed;
  if (traits.is_gpu) {
    free = rank.device.free_bytes();
    free -= lesser(kDeviceReserve, free / 4);
  }
  Machine all{.ranks = rank.count,
              .sharers = sharers,
              .hosts = static_cast<int>(ceil_div(rank.count, host.ranks)),
              .cores = usable_cores(),
              .is_gpu = traits.is_gpu,
              .fast_fp64 = traits.fast_fp64,
              .tensor_cores = traits.fp64_tensor_cores && traits.shared_bytes > TensorShape::kSharedBytes,
              .link_speed = options.link_speed,
              .device_budget = lesser(options.device_memory.value_or(free + kept), free / sharers + kept),
              .is_watched = options.progress != nullptr};
  // A scratch directory takes no address space, so a limit on that bounds only the other two.
  Index mappable = std::numeric_limits<Index>::max();
  if (const std::optional<AddressSpace>& space = host.address_space) {
    all.host_share = host.fixed / host.ranks + host.ring;
    mappable = greater(space->spare() / space->ranks - all.host_share, 0);
  }
  if (!traits.is_gpu) {
    if (mappable < all.device_budget) all.address_space = host.address_space;
    all.device_budget = lesser(all.device_budget, mappable);
    mappable -= all.device_budget;
    unclaimed -= sharers * greater(all.device_budget - kept, 0);
  }
  all.host_allowance = lesser(lesser(host.spare, unclaimed) / host.ranks, mappable);
  unclaimed -= host.ranks * all.host_allowance;
  const ScratchDirectory scratch(options.scratch);
  all.disk_budget = scratch.is_in_memory() ? lesser(scratch.free_bytes(), unclaimed) : scratch.free_bytes();
  if (all.disk_budget == 0) all.scratch_error = scratch.error();

  all.budget_is_host = !all.is_gpu && options.device_memory != all.device_budget;

  for (const Machine& other : rank.communicator.all_gather(std::vector{all})) {
    all.sharers = std::max(all.sharers, other.sharers);
    all.hosts = std::max(all.hosts, other.hosts);
    all.cores = std::min(all.cores, other.cores);
    all.is_watched = all.is_watched || other.is_watched;
    all.fast_fp64 = all.fast_fp64 && other.fast_fp64;
    all.tensor_cores = all.tensor_cores && other.tensor_cores;
    if (other.device_budget <= all.device_budget) {
      all.budget_is_host = other.budget_is_host;
      all.address_space = other.address_space;
      all.host_share = other.host_share;
    }
    all.scratch_error = std::max(all.scratch_error, other.scratch_error);
    all.device_budget = lesser(all.device_budget, other.device_budget);
    all.host_allowance = lesser(all.host_allowance, other.host_allowance);
    all.disk_budget = lesser(all.disk_budget, other.disk_budget);
  }
  return all;
}

}  // namespace eig::impl
