// The band as it was before each of this rank's blocks of sweeps. From these the chase can make a block's
// reflectors again, and they take 2 bandwidth / block width of the reflectors' memory.
#pragma once

#include "storage/shared_panel.hpp"
#include "tridiag/bulge_chase.hpp"

namespace eig::impl {

template <class T>
class SavedBands {
 public:
  // The bands lie in `store` if that is given, and otherwise on the device.
  SavedBands(Arena& arena, BackingStore* store, const BandMatrix<T>& band, const Distribution& dist)
      : store_(store), band_(band), dist_(dist) {
    for (Index k = 0; k < dist.held(); ++k) {
      const Index size = part(dist.nth_held(k)).size;
      saved_.push_back(store != nullptr ? Saved{{}, store->take(size)}
                                        : Saved{arena.vector<std::byte>(size), {}});
    }
  }

  void save(Device& device, Index block) const {
    if (store_ == nullptr) return device.queue().transfer(part(block), saved(block).memory);
    in_lane(device, Lane::copy_out, [&] { store_->save(part(block), saved(block).location); });
  }

  void restore(Device& device, Index block) const {
    if (store_ == nullptr) return device.queue().transfer(saved(block).memory, part(block));
    in_lane(device, Lane::copy_in, [&] { store_->load(saved(block).location, part(block)); });
  }

 private:
  struct Saved {
    Vector<std::byte> memory;
    BackingStore::Location location;
  };

  [[nodiscard]] Vector<std::byte> part(Index block) const {
    return BulgeChase<T>::part_for(band_, dist_, block).template as<std::byte>();
  }
  [[nodiscard]] const Saved& saved(Index block) const { return host_view(saved_)[dist_.held_before(block)]; }

  static void in_lane(Device& device, Lane lane, const std::function<void()>& enqueue) {
    device.queue(lane).wait(device.queue().record());
    enqueue();
    device.queue().wait(device.queue(lane).record());
  }

  BackingStore* store_;
  BandMatrix<T> band_;
  Distribution dist_;
  std::vector<Saved> saved_;
};

// Makes the reflectors again, from the last block to the first. The ranks each make one block at the same
// time.
template <class T>
class Rechase {
 public:
  Rechase(Arena& arena, const Distribution& dist, Index bandwidth)
      : dist_(dist), chase_(arena, dist, bandwidth), own_(arena, dist) {
    if (dist.ranks > 1) received_.emplace(arena, dist);
  }

  // All ranks call this together, and each calls use(stored) for every block. It overwrites `band`.
  void show_blocks(Rank& rank, const SavedBands<T>& saved, const BandMatrix<T>& band,
                   const std::function<void(Matrix<T> stored)>& use) const {
    for (Index round = ceil_div(dist_.blocks(), dist_.ranks) - 1; round >= 0; --round) {
      if (const Index own = dist_.nth_held(round); dist_.holds(own)) {
        saved.restore(rank.device, own);
        fill(rank.queue, own_.buffer_for(own), T{});
        chase_.run_sweeps(rank.queue, band, own, own_.buffer_for(own));
      }
      for (Index block = lesser((round + 1) * dist_.ranks, dist_.blocks()) - 1; block >= round * dist_.ranks;
           --block) {
        rank.progress(std::pow(share_of(dist_.n - dist_.columns(block).end, dist_.n), 2));
        use((dist_.holds(block) ? own_ : received_.value()).broadcast(rank, block));
      }
    }
  }

 private:
  Distribution dist_;
  BulgeChase<T> chase_;
  SharedPanel<T> own_;
  std::optional<SharedPanel<T>> received_;
};

}  // namespace eig::impl
