// Real NCCL on one card: two processes that each claim to be another host, and talk over loopback.
#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "dist/host_group.hpp"

namespace eig::test {

constexpr int kProcesses = 2;

// A body is given the group of the processes, and memory that starts as zeros and that they all share.
using ProcessBody = std::function<void(const std::shared_ptr<impl::HostGroup>& group, std::byte* shared)>;

std::vector<std::byte> run_processes_on_bytes(const std::string& test_name, std::size_t shared_bytes,
                                              const ProcessBody& body);

// Runs body(group, shared) in each process, and returns the Shared that they leave. Throws if one throws,
// dies or passes a time limit. A process that has used CUDA cannot fork, so each is this program started
// afresh on the named test case: that must call this once, before anything with an effect, and assert
// afterwards.
template <class Shared, class Body>
std::unique_ptr<Shared> run_processes(const std::string& test_name, Body body) {
  static_assert(std::is_trivially_copyable_v<Shared>);
  const std::vector<std::byte> bytes = run_processes_on_bytes(
      test_name, sizeof(Shared), [&](const std::shared_ptr<impl::HostGroup>& group, std::byte* shared) {
        body(group, *reinterpret_cast<Shared*>(shared));
      });
  auto result = std::make_unique<Shared>();
  std::memcpy(static_cast<void*>(result.get()), bytes.data(), sizeof(Shared));
  return result;
}

}  // namespace eig::test
