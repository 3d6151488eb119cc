// Electrons on a honeycomb lattice with unequal sites, as in a sheet of boron nitride. The sheet is closed
// into a torus threaded by magnetic flux, which makes the Hamiltonian complex.
//
// Neither the Hamiltonian nor its eigenvectors are ever held here: one callback makes blocks of the matrix,
// and another adds up the charge of the occupied states. Both are compared with the closed form
//
//   E(k) = +-sqrt(m^2 + t^2 |1 + exp(i k1) + exp(i k2)|^2),   charge on a boron site = mean (1 - m / |E|)
//   / 2.
//
// Usage: honeycomb [cells along each side]. Try EIGMG_NGPU=4 or EIGMG_BACKEND=cpu.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <eig/eig.hpp>
#include <numbers>
#include <vector>

namespace {

using Complex = std::complex<double>;
using eig::Index;

constexpr double kHopping = 2.7, kMass = 2.3;  // t and m, in eV.
constexpr double kFlux1 = 0.3, kFlux2 = 0.1;   // Through the torus's two holes, in flux quanta.

// Cell (x, y) has a boron site, number 2 (x + side y), and a nitrogen site, the next number.
struct Sheet {
  Index side;

  [[nodiscard]] Index sites() const { return 2 * side * side; }
  [[nodiscard]] double angle(double turns) const {
    return 2 * std::numbers::pi * turns / static_cast<double>(side);
  }

  // A boron site is bonded to the nitrogen of its own cell and of the next cell in each direction. A bond
  // between cells carries its share of the flux as a Peierls phase.
  [[nodiscard]] Complex bond(Index boron_cell, Index nitrogen_cell) const {
    const Index x = boron_cell % side, y = boron_cell / side;
    Complex sum = nitrogen_cell == boron_cell ? 1 : 0;
    if (nitrogen_cell == (x + 1) % side + side * y) sum += std::polar(1.0, angle(kFlux1));
    if (nitrogen_cell == x + side * ((y + 1) % side)) sum += std::polar(1.0, angle(kFlux2));
    return -kHopping * sum;
  }

  [[nodiscard]] Complex hamiltonian(Index i, Index j) const {
    if (i == j) return i % 2 == 0 ? kMass : -kMass;
    if (i % 2 == j % 2) return 0;
    return i % 2 == 0 ? bond(i / 2, j / 2) : std::conj(bond(j / 2, i / 2));
  }

  // In ascending order.
  [[nodiscard]] std::vector<double> valence_band() const {
    std::vector<double> energies;
    for (Index p = 0; p < side; ++p) {
      for (Index q = 0; q < side; ++q) {
        const Complex bonds = 1.0 + std::polar(1.0, angle(static_cast<double>(p) + kFlux1)) +
                              std::polar(1.0, angle(static_cast<double>(q) + kFlux2));
        energies.push_back(-std::hypot(kMass, kHopping * std::abs(bonds)));
      }
    }
    std::sort(energies.begin(), energies.end());
    return energies;
  }
};

bool agrees_with_closed_form(const Sheet& sheet) {
  const auto hamiltonian =
      eig::Input<Complex>::callback(sheet.sites(), [&](const eig::Block<Complex>& block) {
        for (Index j = 0; j < block.columns; ++j) {
          for (Index i = 0; i < block.rows; ++i) {
            block(i, j) = sheet.hamiltonian(block.first_row + i, block.first_column + j);
          }
        }
      });

  // Callbacks run one at a time, so the sums need no lock.
  std::vector<double> charge(static_cast<std::size_t>(sheet.sites()));
  const auto states =
      eig::Output<Complex>::callback([&](const eig::Block<const Complex>& slab, std::span<const double>) {
        for (Index j = 0; j < slab.columns; ++j) {
          for (Index i = 0; i < slab.rows; ++i) charge[static_cast<std::size_t>(i)] += std::norm(slab(i, j));
        }
      });

  eig::Solver solver(eig::Options::from_environment().select_fraction(0, 0.5));  // The occupied half.
  const eig::Result result = solver.solve(hamiltonian, states);

  const std::vector<double> energies = result.values(), exact = sheet.valence_band();
  double energy_error = 0, exact_charge = 0, charge_error = 0;
  for (std::size_t k = 0; k < exact.size(); ++k) {
    energy_error = std::max(energy_error, std::abs(energies.at(k) - exact[k]));
    exact_charge += (1 + kMass / exact[k]) / 2 / static_cast<double>(exact.size());
  }
  for (std::size_t boron = 0; boron < charge.size(); boron += 2) {
    charge_error = std::max(charge_error, std::abs(charge[boron] - exact_charge));
  }
  std::printf("%zu sites, solved in %.3f s\n", charge.size(), result.seconds());
  std::printf("band gap %.6f eV; largest error of an energy %.1e eV\n", -2 * energies.back(), energy_error);
  std::printf("charge on a boron site %.6f; largest error %.1e\n", charge.front(), charge_error);
  return energy_error < 1e-10 && charge_error < 1e-10;
}

}  // namespace

int main(int argc, char** argv) {
  const Sheet sheet{argc > 1 ? std::strtol(argv[1], nullptr, 10) : 16};
  if (sheet.side < 1 || sheet.side > 1000) {
    std::fprintf(stderr, "usage: honeycomb [cells along each side, 1 to 1000]\n");
    return 2;
  }
  try {
    return agrees_with_closed_form(sheet) ? 0 : 1;
  } catch (const eig::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
