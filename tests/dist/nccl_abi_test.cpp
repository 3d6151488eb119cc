// Where nccl.h is installed, this compiles only if dist/nccl.hpp declares the same binary interface.
#if defined(EIGMG_WITH_CUDA) && __has_include(<nccl.h>)
#include <nccl.h>

#include <type_traits>

#include "dist/nccl.hpp"

#if NCCL_VERSION_CODE >= 21800

namespace eig::impl::nccl {

template <class Ours, class Theirs>
constexpr bool same(Ours ours, Theirs theirs) {
  return sizeof ours == sizeof theirs && static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(kLeastVersion == NCCL_VERSION(2, 18, 0));
static_assert(same(Status::success, ncclSuccess) && same(Status::system_error, ncclSystemError) &&
              same(Status::invalid_usage, ncclInvalidUsage) && same(Status::in_progress, ncclInProgress));
static_assert(same(Type::uint8, ncclUint8) && same(Type::float32, ncclFloat32) &&
              same(Type::float64, ncclFloat64));
static_assert(same(Operator::sum, ncclSum));
static_assert(std::is_pointer_v<ncclComm_t> && std::is_pointer_v<cudaStream_t>);
static_assert(sizeof(UniqueId) == sizeof(ncclUniqueId));
static_assert(std::alignment_of_v<UniqueId> == alignof(ncclUniqueId));

constexpr ncclConfig_t kTheirs = NCCL_CONFIG_INITIALIZER;
static_assert(Config{}.magic == kTheirs.magic && Config::kDefault == kTheirs.minCTAs &&
              Config{}.network == kTheirs.netName && Config{}.version == NCCL_VERSION(2, 17, 0));
static_assert(offsetof(Config, size) == offsetof(ncclConfig_t, size) &&
              offsetof(Config, magic) == offsetof(ncclConfig_t, magic) &&
              offsetof(Config, version) == offsetof(ncclConfig_t, version) &&
              offsetof(Config, blocking) == offsetof(ncclConfig_t, blocking) &&
              offsetof(Config, cluster_size) == offsetof(ncclConfig_t, cgaClusterSize) &&
              offsetof(Config, min_blocks) == offsetof(ncclConfig_t, minCTAs) &&
              offsetof(Config, max_blocks) == offsetof(ncclConfig_t, maxCTAs) &&
              offsetof(Config, network) == offsetof(ncclConfig_t, netName) &&
              sizeof(Config) == offsetof(ncclConfig_t, splitShare));

static_assert(std::is_same_v<decltype(ncclGetVersion), ncclResult_t(int*)>);
static_assert(std::is_same_v<decltype(ncclGetUniqueId), ncclResult_t(ncclUniqueId*)>);
static_assert(std::is_same_v<decltype(ncclCommInitRankConfig),
                             ncclResult_t(ncclComm_t*, int, ncclUniqueId, int, ncclConfig_t*)>);
static_assert(std::is_same_v<decltype(ncclCommGetAsyncError), ncclResult_t(ncclComm_t, ncclResult_t*)>);
static_assert(std::is_same_v<decltype(ncclCommCount), ncclResult_t(ncclComm_t, int*)>);
static_assert(std::is_same_v<decltype(ncclCommAbort), ncclResult_t(ncclComm_t)>);
static_assert(std::is_same_v<decltype(ncclGetErrorString), const char*(ncclResult_t)>);
static_assert(std::is_same_v<decltype(ncclGetLastError), const char*(ncclComm_t)>);

template <class Argument>
using CollectiveWith = ncclResult_t(const void*, void*, size_t, ncclDataType_t, Argument, ncclComm_t,
                                    cudaStream_t);
static_assert(std::is_same_v<decltype(ncclBroadcast), CollectiveWith<int>>);
static_assert(std::is_same_v<decltype(ncclAllReduce), CollectiveWith<ncclRedOp_t>>);

}  // namespace eig::impl::nccl

#endif
#endif
