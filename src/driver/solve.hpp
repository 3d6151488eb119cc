// One call of the library, on a given team.
#pragma once

#include "driver/crew.hpp"

namespace eig::impl {

template <Scalar P>
Result solve(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u);

template <Scalar P>
Result solve(Team& team, const Options& options, const Input<P>& a, const Output<P>& u) {
  Crew crew(team);
  return solve(crew, options, a, u);
}

template <Scalar P>
Estimate estimate(Crew& crew, const Options& options, const Input<P>& a, const Output<P>& u);

}  // namespace eig::impl
