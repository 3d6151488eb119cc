// NCCL as one table of functions. It is loaded on demand, so neither building nor starting needs it.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <functional>
#include <string>

namespace eig::impl {

class Queue;

// The part of NCCL 2's binary interface that is used here. A test holds it against nccl.h.
namespace nccl {

// Versions are 10000 major + 100 minor + patch.
constexpr int kLeastVersion = 21800;

enum class Status : int { success = 0, system_error = 2, invalid_usage = 5, in_progress = 7 };
enum class Type : int { uint8 = 1, float32 = 7, float64 = 8 };
enum class Operator : int { sum = 0 };

using Handle = void*;

struct UniqueId {
  std::array<char, 128> bytes;
};

// ncclConfig_t as of 2.17. Later versions read its size and version, and take defaults for what they added.
struct Config {
  static constexpr int kDefault = INT_MIN;

  std::size_t size = sizeof(Config);
  unsigned magic = 0xcafebeef;
  unsigned version = 21700;
  int blocking = kDefault;
  int cluster_size = kDefault, min_blocks = kDefault, max_blocks = kDefault;
  const char* network = nullptr;
};

}  // namespace nccl

// Each has the arguments of its namesake in NCCL, but for a queue in place of a stream.
struct NcclTable {
  std::function<nccl::Status(int* version)> get_version;
  std::function<nccl::Status(nccl::UniqueId* id)> get_unique_id;
  std::function<nccl::Status(nccl::Handle* made, int ranks, nccl::UniqueId id, int rank,
                             nccl::Config* config)>
      comm_init_rank_config;
  std::function<nccl::Status(nccl::Handle, nccl::Status* state)> comm_get_async_error;
  std::function<nccl::Status(nccl::Handle, int* ranks)> comm_count;
  std::function<nccl::Status(nccl::Handle)> comm_abort;
  std::function<nccl::Status(const void* from, void* to, std::size_t count, nccl::Type, int root,
                             nccl::Handle, Queue&)>
      broadcast;
  std::function<nccl::Status(const void* from, void* to, std::size_t count, nccl::Type, nccl::Operator,
                             nccl::Handle, Queue&)>
      all_reduce;
  std::function<const char*(nccl::Status)> get_error_string;
  std::function<const char*(nccl::Handle)> get_last_error;
};

// Throws an error that names what is missing or too old. The library stays loaded for good.
NcclTable load_nccl(const char* library = "libnccl.so.2");

// Throws unless the table's version will do. Returns it as "major.minor.patch".
std::string require_nccl_version(const NcclTable& table);

// Returns whether load_nccl() succeeds.
bool has_nccl();

// Returns one line: "NCCL: 2.28.3", or "NCCL: none (why)".
std::string describe_nccl();

}  // namespace eig::impl
