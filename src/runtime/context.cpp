#include "runtime/context.hpp"

#include "dist/launch.hpp"

namespace eig::impl {

Context::Context(std::shared_ptr<HostGroup> group, Placement placement)
    : group_(std::move(group)),
      placement_(std::move(placement)),
      devices_(open_devices(placement_, group_->process())),
      communicators_(group_->connect(placement_, devices_)),
      resources_(devices_.size()) {
  // NCCL connects in the first run, and takes its memory before a plan counts what is free.
  try {
    if (placement_.uses_nccl) run([](Rank&) {});
  } catch (...) {
    disconnect(communicators_);
    throw;
  }
}

Context::~Context() {
  if (placement_.uses_nccl) disconnect(communicators_);
}

VendorSolver* Context::vendor() {
  if (!vendor_) vendor_ = open_vendor_solver(device(0));
  return vendor_->get();
}

void Context::run(const std::function<void(Rank&)>& body) {
  const auto end_run = [this](bool failed) {
    for (RankResources& own : resources_) {
      own.store.reset();
      failed ? own.memory.release() : own.memory.close();
    }
  };
  try {
    run_ranks(*group_, placement_, communicators_, body);
  } catch (...) {
    end_run(true);
    throw;
  }
  end_run(false);
}

}  // namespace eig::impl
