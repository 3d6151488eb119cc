// Test matrices under MAGMA's names. Any block can be made on its own, so none needs a second copy.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/scalar.hpp"
#include "eig/matrix.hpp"
#include "host/thread_pool.hpp"
#include "io/precision.hpp"

namespace eig::bench {

struct Recipe {
  enum class Kind { zero, ones, identity, rand, rands, randn, diag, poev, heev };
  enum class Spectrum { rand, arith, geo, logrand, cluster0, cluster1 };
  enum class Scale { unit, small, large };

  Kind kind = Kind::rands;
  Spectrum spectrum = Spectrum::rand;
  Scale scale = Scale::unit;
  // The default is 1 / sqrt(epsilon).
  std::optional<double> condition;
  std::uint64_t seed = 1;

  // Sets the first three fields from a name like "heev_geo_small", or throws invalid_argument.
  void set_name(const std::string& name);
};

template <Scalar T>
class Generator {
 public:
  Generator(const Recipe& recipe, Index n, Triangle triangle);

  [[nodiscard]] Index size() const { return n_; }
  [[nodiscard]] Triangle triangle() const { return triangle_; }

  // Writes the part of the block that lies in the triangle, on all cores. One thread calls at a time.
  void fill(const Block<T>& block) const;
  // The result refers to this generator.
  [[nodiscard]] Input<T> as_input() const {
    return Input<T>::callback(
        n_, [this](const Block<T>& block) { fill(block); }, triangle_);
  }
  // Returns the eigenvalues in ascending order, unless the entries are random.
  [[nodiscard]] std::optional<std::vector<double>> spectrum() const;

 private:
  using Wide = std::conditional_t<io::is_complex(io::kPrecision<T>), impl::Complex128, double>;
  static constexpr std::size_t kReflectors = 4;

  // Row i of V and W, where A = D + V W^H + W V^H.
  struct Factors {
    std::array<Wide, kReflectors> v{}, w{};
  };

  void apply_reflector(std::size_t k);
  template <class Entry>
  void fill_with(const Block<T>& block, Entry entry) const;

  Recipe recipe_;
  Index n_;
  Triangle triangle_;
  double scale_;
  std::vector<double> diagonal_;
  std::vector<Factors> factors_;
  // The threads are kept, because starting them takes about as long as filling a callback's block.
  std::unique_ptr<impl::ThreadPool> pool_;
};

}  // namespace eig::bench
