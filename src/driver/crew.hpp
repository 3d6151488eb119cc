// A team with the resources that it keeps, and what each of its ranks owns during one run.
#pragma once

#include "backend/vendor_solver.hpp"
#include "dist/team.hpp"
#include "driver/kept_arena.hpp"
#include "driver/machine.hpp"
#include "storage/spill.hpp"

namespace eig::impl {

// What a call takes on the host, whatever its plan.
struct HostNeeds {
  Index fixed;
  Index matrix_bytes, column_bytes;  // The most that passes through a ring, and the least at once.
  bool is_staged;                    // Whether a source or a sink uses the rings.
};

class Crew {
 public:
  // Its memory lasts until the run has ended on all ranks.
  struct Member {
    Rank& rank;
    std::size_t local;  // Among the ranks of this process.
    Machine machine;
    // Allocates the rank's arena, and its ring if the call needs one.
    std::function<Arena&(Index bytes, bool uses_disk)> allocate = nullptr;
    Staging* staging = nullptr;  // That ring.
    Spill* spill = nullptr;
  };

  explicit Crew(Team& team) : team_(team), rings_(size()), arenas_(size()) {}

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(team_.local_ranks()); }
  [[nodiscard]] bool on_gpu() const { return team_.device(0).traits().is_gpu; }

  // If the ranks are processes, this and free_host() are collective, and count all those of this host.
  [[nodiscard]] Index sum_on_host(Index own) const { return team_.sum_on_host(own); }
  // The host memory that is free for a call, once it has written all of `output`. This also takes stock of
  // the address space, for what follows.
  [[nodiscard]] Index free_host(const Matrix<std::byte>& output = {});
  // How much of that the options and the limits on the address space allow.
  [[nodiscard]] Index host_budget(const Options::Details& options, Index free) const;
  // What share_host() was last given.
  [[nodiscard]] Index last_free_host() const { return host_.free; }
  // Divides the host's budget for the runs that follow, or refuses. It allocates nothing.
  void share_host(const Options::Details& options, Index free, const HostNeeds& needs);
  // What those runs take on all hosts, beside their spills, if the others are like this one.
  [[nodiscard]] Index host_bytes(bool uses_disk, int all_ranks) const;

  // A machine that has only the arenas that earlier runs have left. Processes get none: they would have to
  // agree. Nor does a process whose address space is limited.
  [[nodiscard]] std::optional<Machine> kept_machine(const Options::Details& options) const;
  // Of the first rank's device, or null. It is opened on the first call.
  VendorSolver* vendor();

  // On that machine, or else on what a survey finds free. A failure gives back the arenas.
  void run(const Options::Details& options, const std::optional<Machine>& kept,
           const std::function<void(Member&)>& body);

 private:
  [[nodiscard]] Index ring_bytes_held() const;
  Staging* open_ring(std::size_t local, bool wanted);

  Team& team_;
  std::optional<AddressSpace> address_space_;  // As free_host() found it, if it is limited.
  HostShare host_;
  std::vector<std::unique_ptr<Staging>> rings_;  // Kept from call to call, as pinning is slow.
  std::vector<KeptArena> arenas_;
  Machine surveyed_;
  std::optional<std::unique_ptr<VendorSolver>> vendor_;
};

}  // namespace eig::impl
