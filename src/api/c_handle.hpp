// What lies behind a C solver. libeigmg_mpi makes them too.
#pragma once

#include <any>
#include <array>
#include <map>
#include <optional>

#include "eig/eig.hpp"
#include "eig/eigmg.h"

struct eigmg_metric {
  std::any factored;  // It holds an eig::FactoredMetric.
};

struct eigmg_solver {
  eig::Options options;
  std::optional<eig::DeviceStream> device_arrays;
  std::optional<eig::BlockCyclic> layout;
  std::optional<eigmg_metric> metric;
  bool b_is_factor = false;
  eig::Processes processes;
  std::function<bool(const eig::Progress&)> progress;
  std::optional<eig::Solver> solver;  // The first solve makes it, when the devices are known.
  std::map<std::string_view, double> figures;
  std::array<char, 2048> message{};  // Its size is fixed, so that a lack of memory can be reported too.
};

// The Fortran module calls this in place of a solve whose arrays it has found wrong, so that the other ranks
// learn of that. Returns the status.
extern "C" EIGMG_EXPORT eigmg_status eigmg_internal_refuse(eigmg_solver* solver, const char* message);
