#include <dlfcn.h>

#include "dist/mpi_group.hpp"
#include "dist/thread_group.hpp"

namespace eig {

Processes::Processes() : Processes(Details{impl::make_thread_group()}) {}
Processes::Processes(std::unique_ptr<Transport> transport)
    : Processes(Details{std::make_shared<impl::MpiGroup>(std::move(transport))}) {}
Processes::Processes(const Details& details) : details_(std::make_shared<const Details>(details)) {}

Processes Processes::join_job() {
  // The library is global, as MPI's own plug-ins need.
  void* const library = dlopen("libeigmg_mpi.so." EIGMG_VERSION, RTLD_NOW | RTLD_GLOBAL);
  void* const start = library != nullptr ? dlsym(library, "eigmg_internal_start_mpi") : nullptr;
  if (start == nullptr)
    impl::fail(ErrorCode::communication,
               "several processes need libeigmg_mpi, which could not be loaded: ", dlerror());
  return Processes(
      std::unique_ptr<Transport>(reinterpret_cast<decltype(&eigmg_internal_start_mpi)>(start)()));
}

int Processes::rank() const noexcept { return details_->group->process(); }
int Processes::size() const noexcept { return details_->group->processes(); }
void Processes::run_collectively(const std::function<void()>& work) const {
  details_->group->run_collectively(work);
}
int Processes::count_on_host() const { return static_cast<int>(details_->group->sum_on_host(1)); }
std::string Processes::share(std::string bytes, int root) const {
  return details_->group->share(std::move(bytes), root);
}
void Processes::require_same(const std::string& lines) const { details_->group->require_same(lines); }

}  // namespace eig
