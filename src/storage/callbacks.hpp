// The caller's functions as a source and a sink. They run on the caller's thread, directly on pinned memory,
// and never for an empty block. Each rank has an object of its own.
#pragma once

#include <functional>
#include <utility>

#include "storage/source.hpp"
#include "storage/staging.hpp"

namespace eig::impl {

// Runs `body` while no rank has a collective in flight. A callback may free device memory, which waits for
// the whole card, and so for ever if a collective there lacks a peer.
template <class Body>
void between_collectives(Rank& rank, Body body) {
  rank.queue.synchronize();
  rank.communicator.meet();
  body();
  rank.communicator.meet();
}

template <class T>
class CallbackSource final : public Source<T> {
 public:
  // What it leaves unwritten reaches the device as garbage.
  using Function = std::function<void(Index row, Index column, Matrix<T> host_block)>;

  CallbackSource(Staging& staging, Function function) : staging_(staging), function_(std::move(function)) {}

  void read(Rank& rank, Index row, Index column, Matrix<T> to) override {
    between_collectives(rank, [&] {
      staging_.upload<T>(rank.queue, to, [&](Range rows, Range columns, Matrix<T> slot) {
        rank.on_caller([&] { function_(row + rows.begin, column + columns.begin, slot); });
      });
    });
  }

 private:
  Staging& staging_;
  Function function_;
};

template <class T>
class CallbackSink final : public Sink<T> {
 public:
  // Takes whole columns.
  using Function = std::function<void(Index column, Matrix<T> host_block, std::span<const double> values)>;

  // The ring that columns of n entries need.
  static constexpr Index least_staging_bytes(Index n) { return Staging::least_bytes(n * kBytes<T>); }

  CallbackSink(Staging& staging, Function function) : staging_(staging), function_(std::move(function)) {}

  void write(Rank& rank, Index column, Matrix<T> from, std::span<const double> values) override {
    if (!from.empty()) {
      expect(staging_.bytes() >= least_staging_bytes(from.rows), "a slot of the ring holds a column");
      expect(std::ssize(values) == from.columns, "each eigenvector comes with its eigenvalue");
    }
    between_collectives(rank, [&] {
      staging_.download<T>(rank.queue, from, [&](Range /*rows*/, Range columns, Matrix<T> slot) {
        const std::span<const double> own =
            values.subspan(static_cast<std::size_t>(columns.begin), static_cast<std::size_t>(columns.size()));
        rank.on_caller([&] { function_(column + columns.begin, slot, own); });
      });
    });
  }

 private:
  Staging& staging_;
  Function function_;
};

}  // namespace eig::impl
