#include "dist/nccl.hpp"

#include <dlfcn.h>

#include "device/queue.hpp"
#ifdef EIGMG_WITH_CUDA
#include "device/cuda/gpu.hpp"
#endif

namespace eig::impl {

namespace {

// Up to 2.8, a version was 1000 major + 100 minor + patch.
std::string format_version(int number) {
  const int major = number < 10000 ? 1000 : 10000;
  return concatenate(number / major, '.', number % major / 100, '.', number % 100);
}

void* stream_of([[maybe_unused]] const Queue& queue) {
#ifdef EIGMG_WITH_CUDA
  if (const Gpu* gpu = queue.gpu()) return gpu->stream;
#endif
  fail(ErrorCode::internal, "internal error: NCCL was given a CPU queue");
}

class Library {
 public:
  // The library is never closed: NCCL keeps threads and exit handlers of its own.
  explicit Library(const char* name) : name_(name), handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
      fail(ErrorCode::communication, "the transport nccl needs NCCL ", format_version(nccl::kLeastVersion),
           " or later, which could not be loaded: ", dlerror());
    }
  }

  template <class Signature>
  Signature* find(const char* symbol) const {
    void* const address = dlsym(handle_, symbol);
    if (address == nullptr) fail(ErrorCode::communication, name_, " has no function ", symbol);
    return reinterpret_cast<Signature*>(address);
  }

  template <class Signature>
  void bind(std::function<Signature>& entry, const char* symbol) const {
    entry = find<Signature>(symbol);
  }

  // ncclBroadcast and ncclAllReduce differ in one argument: a root, or an operator.
  template <class Argument>
  auto collective(const char* symbol) const {
    auto* const call =
        find<nccl::Status(const void*, void*, std::size_t, nccl::Type, Argument, nccl::Handle, void*)>(
            symbol);
    return [call](const void* from, void* to, std::size_t count, nccl::Type type, Argument argument,
                  nccl::Handle handle,
                  Queue& queue) { return call(from, to, count, type, argument, handle, stream_of(queue)); };
  }

 private:
  const char* name_;
  void* handle_;
};

}  // namespace

NcclTable load_nccl(const char* library) {
  const Library loaded(library);
  NcclTable table;
  loaded.bind(table.get_version, "ncclGetVersion");
  require_nccl_version(table);
  loaded.bind(table.get_unique_id, "ncclGetUniqueId");
  loaded.bind(table.comm_init_rank_config, "ncclCommInitRankConfig");
  loaded.bind(table.comm_get_async_error, "ncclCommGetAsyncError");
  loaded.bind(table.comm_count, "ncclCommCount");
  loaded.bind(table.comm_abort, "ncclCommAbort");
  loaded.bind(table.get_error_string, "ncclGetErrorString");
  loaded.bind(table.get_last_error, "ncclGetLastError");
  table.broadcast = loaded.collective<int>("ncclBroadcast");
  table.all_reduce = loaded.collective<nccl::Operator>("ncclAllReduce");
  return table;
}

std::string require_nccl_version(const NcclTable& table) {
  int version = 0;
  if (table.get_version(&version) != nccl::Status::success) {
    fail(ErrorCode::communication, "ncclGetVersion failed");
  }
  if (version < nccl::kLeastVersion) {
    fail(ErrorCode::communication, "the transport nccl needs NCCL ", format_version(nccl::kLeastVersion),
         " or later, but the one that was found is ", format_version(version));
  }
  return format_version(version);
}

bool has_nccl() {
  try {
    load_nccl();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string describe_nccl() {
  try {
    return "NCCL: " + require_nccl_version(load_nccl());
  } catch (const Error& error) {
    return concatenate("NCCL: none (", error.what(), ')');
  }
}

}  // namespace eig::impl
