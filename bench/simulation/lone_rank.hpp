// One rank of several, whose peers do not exist.
#pragma once

#include "dist/communicator.hpp"
#include "dist/thread_group.hpp"
#include "simulation/stand_in.hpp"

namespace eig::bench {

// Each collective is a wait of its modelled length.
class SimulatedLinks final : public impl::Communicator {
 public:
  SimulatedLinks(impl::Device& device, impl::HostGroup& group, const impl::Placement& placement,
                 Index link_speed);

  // What the collectives of the current stage do beside waiting.
  struct Habits {
    bool is_single = false;
    // The size of the noise that another rank's broadcast brings; with 0 no collective changes its data.
    float noise = 0;
    // Whether a sum is noise too, or keeps this rank's terms and has ones where those are zero.
    bool keeps_terms = false;
    // If this is set, broadcasts wait for their roots, and after the k-th this rank works so many seconds
    // more.
    std::function<double(Index k)> extra_work = nullptr;
  };
  void adopt(Habits habits);

  [[nodiscard]] bool waits_on_device() const override { return true; }

 private:
  void broadcast_bytes(impl::Queue& queue, Vector<std::byte> data, int root) override;
  void sum(impl::Queue& queue, Vector<float> data) override;
  void sum(impl::Queue& queue, Vector<double> data) override;
  template <class R>
  void sum_of(impl::Queue& queue, Vector<R> data);
  Wait next_wait(Index broadcast_bytes, Index summed_bytes);

  Index link_speed_;
  impl::Memory memory_;
  Vector<std::int64_t> times_;  // The ends of the two latest collectives, and then the leads.
  Habits habits_;
  Index collectives_ = 0, broadcasts_ = 0;
  int root_ = -1;
  Index turn_ = 0;  // The broadcasts in a row that this root has made.
};

// The middle rank runs here. It hears nothing from the others' hosts.
class LoneRank final : public impl::ThreadGroup {
 public:
  LoneRank(int ranks, Index link_speed) : ranks_(ranks), link_speed_(link_speed) {}

  impl::Placement place(const impl::PlacementRequest& request) override;
  impl::Communicators connect(const impl::Placement& placement, const impl::Devices& devices) override;
  std::vector<std::byte> gather(int /*rank*/, std::span<const std::byte> mine,
                                const std::function<void()>& /*watch*/) override {
    return {mine.begin(), mine.end()};
  }

 private:
  int ranks_;
  Index link_speed_;
};

}  // namespace eig::bench
