// What the benchmark itself does on a GPU. It needs no CUDA header; without CUDA no card opens.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "eig/matrix.hpp"
#include "io/precision.hpp"

namespace eig::bench {

// An n x n array of any of the four types, on the host or on a card.
struct Array {
  void* data;
  Index n, ld;
  io::Precision precision;
};

// The B of a generalized problem.
struct Metric {
  Array b;
  Form form;
};

// The eigenvalues and the time of another solver.
struct PeerResult {
  std::vector<double> values;
  double seconds = 0;
};

class Card {
 public:
  // Writes the triangle's part of a block; `data` points to the array's own type.
  using Fill =
      std::function<void(void* data, Index first_row, Index first_column, Index rows, Index columns)>;

  virtual ~Card() = default;

  // Throws device_memory, naming `what`, if the bytes do not fit.
  virtual std::shared_ptr<void> allocate(Index bytes, const std::string& what) = 0;
  // Sets a triangle of an array on the card, through a small host buffer, and the rest to zero.
  virtual void upload(const Array& a, Triangle triangle, const Fill& fill) = 0;

  // Runs cusolverDnXsyevd in place; with a metric, cusolverDn?sygvd or ?hegvd. The time leaves out every
  // allocation, and includes the copies to and from the card unless the arrays are resident there. B is not
  // copied back.
  virtual PeerResult cusolver(const Array& a, const std::optional<Metric>& metric, bool resident,
                              Triangle triangle, bool vectors) = 0;
  [[nodiscard]] virtual std::string cusolver_version() const = 0;
};

std::unique_ptr<Card> open_card(int ordinal);

}  // namespace eig::bench
