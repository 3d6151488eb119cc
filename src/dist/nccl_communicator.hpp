// The communicator for ranks on distinct GPUs, whether they are threads or processes.
#pragma once

#include "dist/nccl.hpp"
#include "dist/team_communicator.hpp"

namespace eig::impl {

// It connects in its first run, and again in the run after a failure. Call abort() before destroying it.
std::unique_ptr<TeamCommunicator> make_nccl_communicator(const NcclTable& table, Device& device, Venue& venue,
                                                         TimeLimit limit);

// Holds some GPUs against all other teams of this process that use NCCL. The kernels of two communicators,
// if they start in different orders on two cards, can wait for each other for ever.
class NcclTurn {
 public:
  // Waits until all are free.
  explicit NcclTurn(std::vector<int> ordinals);
  NcclTurn(const NcclTurn&) = delete;
  NcclTurn& operator=(const NcclTurn&) = delete;
  ~NcclTurn();

 private:
  std::vector<int> ordinals_;
};

}  // namespace eig::impl
