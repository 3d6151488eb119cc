// The plan for GPUs that this machine need not have. It serves `eigmg plan`.
#pragma once

#include "driver/details.hpp"

namespace eig::impl {

// Each has this much for a solve, unless the options give a budget. A host has eight of them.
constexpr const char* kProjectedCard = "H100 80GB";
constexpr Index kProjectedDeviceBytes = Index{77} << 30;
constexpr int kProjectedCardsInHost = 8;

// Hosts and disks are as large as need be, unless the options give a budget for each host.
// The stages leave out the full check. The host's bytes are those of the block columns that the devices do
// not hold.
template <Scalar T>
EIGMG_EXPORT Estimate project(const Options& options, int gpus, Index n, bool vectors,
                              std::optional<Form> form);

}  // namespace eig::impl
