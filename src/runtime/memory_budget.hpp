// How one call divides the memory that is free among its ranks.
#pragma once

#include "plan/settings.hpp"
#include "runtime/context.hpp"

namespace eig::impl {

// What a call takes on this machine's host whatever its plan, in bytes.
struct HostNeeds {
  Index fixed;
  Index matrix_bytes, column_bytes;  // The most that passes through a ring, and the least at once.
  bool needs_ring;                   // Whether any of the caller's matrices passes through one.
};

// A call measures what is free, divides it, and then runs. All processes take these steps together.
class MemoryBudget {
 public:
  MemoryBudget(Context& context, const Settings& settings);

  // Finds the host memory that is free once the call has written all of `outputs`.
  void measure(const std::vector<Matrix<std::byte>>& outputs = {});
  // Returns a machine that has only the memory that earlier calls have left. There is none for several
  // processes, which would have to agree, or for a process whose address space is limited.
  [[nodiscard]] std::optional<Machine> kept_machine() const;
  // Takes that machine in place of a measurement.
  void use_kept(const Machine& machine);

  // Returns how much of the free host memory the options and the limits on the address space allow.
  [[nodiscard]] Index host_budget() const;
  // Sets aside the fixed needs and the rings, or refuses. It allocates nothing.
  void divide(const HostNeeds& needs);
  // Returns what those take on all hosts, if the others are like this one.
  [[nodiscard]] Index host_bytes(bool uses_disk) const;

  // Runs `body` on every rank, with what all ranks have.
  void run(const std::function<void(Rank&, const Machine&)>& body);
  // Within a run, allocates the rank's device memory, and its ring if the call needs one.
  DeviceMemory& allocate(const Rank& rank, const Machine& machine, Index bytes, bool uses_disk);

 private:
  [[nodiscard]] Index ring_bytes_held() const;
  [[nodiscard]] Machine survey(const Rank& rank) const;

  Context& context_;
  const Settings& settings_;
  int ranks_on_host_, processes_on_host_;
  std::optional<Machine> kept_;
  std::optional<AddressSpace> address_space_;  // It is present if this process's is limited.
  Index free_ = 0;
  Index fixed_ = 0;
  Index ring_ = 0;  // Each rank takes this much if `has_rings_`, or if the plan uses the disk.
  bool has_rings_ = false;
  Index spare_ = 0;  // What the budget leaves after those.
};

}  // namespace eig::impl
