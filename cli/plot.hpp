// The spectrum and the density of states, side by side on one axis of eigenvalues.
#pragma once

#include <span>
#include <string>

#include "eig/error.hpp"

namespace eig::cli {

struct Spectrum {
  std::string title;               // It may hold any bytes.
  std::span<const double> values;  // They are ascending and finite.
  Index first_index, n;
};

// Returns an SVG document, whose size does not grow with the number of values.
std::string plot_spectrum(const Spectrum& spectrum);

}  // namespace eig::cli
