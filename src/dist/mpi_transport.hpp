// What ranks that are processes need of MPI. libeigmg_mpi implements it, so that libeigmg needs no MPI.
#pragma once

#include <cstddef>
#include <span>

#include "dist/host_group.hpp"

// A transport moves host memory, less than 2 GiB in a call. All ranks make the same calls, but for alert()
// and alerted(). No call can be taken back, and a failure of MPI itself ends the job.
class eig::Processes::Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  // Returns the lowest rank on this machine.
  [[nodiscard]] virtual int host() const = 0;

  // Both buffers must stay until has_gathered() has returned true.
  virtual void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) = 0;
  [[nodiscard]] virtual bool has_gathered() = 0;

  virtual void broadcast(std::span<std::byte> data, int root) = 0;
  virtual void sum(std::span<float> data) = 0;
  virtual void sum(std::span<double> data) = 0;

  virtual void all_to_all(impl::Messages out, impl::Messages in) = 0;

  // Tells all other ranks, without waiting for them.
  virtual void alert() = 0;
  [[nodiscard]] virtual bool alerted() = 0;
  // Takes in the alerts of these ranks, which are all that have sent one.
  virtual void clear_alerts(std::span<const int> senders) = 0;
};

namespace eig::impl {
using MpiTransport = Processes::Transport;
}  // namespace eig::impl

// Processes::join_job() looks this up in libeigmg_mpi. It starts MPI, and the caller owns the result, whose
// end ends MPI.
extern "C" EIGMG_EXPORT eig::Processes::Transport* eigmg_internal_start_mpi();
