// The three roles in making eigenvectors. A source builds a slab of columns, transforms multiply it, and
// consumers check it and hand it on. All ranks make all calls together, and a rank's slab may be empty.
#pragma once

#include "solve/stage_runner.hpp"

namespace eig::impl {

// One rank's part in a round, in which every rank makes one slab.
struct Round {
  Range columns;         // They count in the whole spectrum.
  Index width;           // No rank's slab is wider, in any round.
  double share;          // This round's part of all rounds.
  Index end = 0;         // The columns of all ranks end here.
  bool is_first = true;  // A solve that resumes may start with a later one.
};

template <class T>
class SlabConsumer {
 public:
  virtual ~SlabConsumer() = default;

  // Takes all eigenvalues of the scaled standard problem. If their source is refused, this comes again.
  virtual void start(std::span<const double> scaled_values) = 0;
  // Once the eigenpairs are selected, this returns those whose vectors must be built for this consumer.
  virtual Range needed() { return {}; }
  // A consumer may change the slab, for those that follow it.
  virtual void take(const Round& round, Matrix<T> x) = 0;
  // This follows the last slab.
  virtual void finish() {}
  // The columns `piece` of the latest slab, which are the part `share` of it, are about to be overwritten or
  // freed. For the last slab this follows finish().
  virtual void release(Range /*piece*/, double /*share*/) {}
  // Describes to a checkpoint what the consumer carries from one round to the next.
  virtual void keep(Archive& /*archive*/) {}
};

// Consumers, in the order in which they see a slab.
template <class T>
struct Consumers {
  std::vector<SlabConsumer<T>*> list;

  // Returns these, with `first` before them.
  [[nodiscard]] Consumers after(SlabConsumer<T>& first) const {
    Consumers all = *this;
    all.list.insert(all.list.begin(), &first);
    return all;
  }
  [[nodiscard]] Consumers before(SlabConsumer<T>& last) const {
    Consumers all = *this;
    all.list.push_back(&last);
    return all;
  }
  void keep(Archive& archive) const {
    for (SlabConsumer<T>* consumer : list) consumer->keep(archive);
  }
  void start(std::span<const double> scaled_values) const {
    for (SlabConsumer<T>* consumer : list) consumer->start(scaled_values);
  }
  // Returns the least range that serves all.
  [[nodiscard]] Range needed() const {
    Range all;
    for (SlabConsumer<T>* consumer : list) {
      const Range own = consumer->needed();
      if (!own.empty())
        all = all.empty() ? own : Range{lesser(all.begin, own.begin), greater(all.end, own.end)};
    }
    return all;
  }
  void take(const Round& round, Matrix<T> x) const {
    for (SlabConsumer<T>* consumer : list) consumer->take(round, x);
  }
  void finish() const {
    for (SlabConsumer<T>* consumer : list) consumer->finish();
  }
  // By default it releases the whole slab.
  void release(Range piece = {0, std::numeric_limits<Index>::max()}, double share = 1) const {
    for (SlabConsumer<T>* consumer : list) consumer->release(piece, share);
  }
};

template <class T>
class SlabSource {
 public:
  virtual ~SlabSource() = default;

  // Returns all eigenvalues, ascending.
  [[nodiscard]] virtual std::span<const double> values() const = 0;
  // Returns the round's eigenvectors, in the source's own memory. It has `consumers` release each piece of
  // the slab before, as it reuses that.
  virtual Matrix<T> build(const Round& round, const Consumers<T>& consumers) = 0;
  // Describes to a checkpoint what the source carries from one round to the next.
  virtual void keep(Archive& /*archive*/) {}
};

// One unitary factor of Q, with the data that defines it.
template <class T>
class Transform {
 public:
  virtual ~Transform() = default;
  virtual void apply(const Round& round, Matrix<T> x) = 0;
};

// Q as its factors, in the order in which they multiply a slab.
template <class T>
using Transforms = std::vector<std::unique_ptr<Transform<T>>>;

}  // namespace eig::impl
