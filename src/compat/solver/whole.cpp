#include "compat/solver/whole.hpp"

#include <pthread.h>

#include <array>
#include <mutex>

#include "plan/settings.hpp"

namespace eig::compat {

namespace {

// Threads that use the same GPU share a solver. None is destroyed, since CUDA may shut down first at exit.
struct Shared {
  std::mutex turn;
  Solver* solver = nullptr;
};
constinit std::array<Shared, 64> shared_by_gpu;

// A forked child has none of its parent's threads, so it starts afresh.
[[gnu::constructor]] void reset_in_children() {
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&shared_by_gpu); });
}

// The first also serves the CPU, and any solve on several GPUs.
Shared& shared_for(const Options& options) {
  const std::vector<int>& devices = options.details().placement.devices;
  return shared_by_gpu[devices.size() == 1 ? static_cast<std::size_t>(devices[0]) % shared_by_gpu.size() : 0];
}

template <Scalar T>
std::vector<double> solve_on(Solver& solver, const Arguments& call, std::optional<DeviceStream> where) {
  const Index n = call.n(), lda = call.integer("lda"), ldb = call.integer("ldb");
  const auto input = [&](const char* name, Index ld) {
    return where ? Input<T>::device(call.array<T>(name), n, ld, *where, call.triangle())
                 : Input<T>::host(call.array<T>(name), n, ld, call.triangle());
  };
  const auto output = [&](const char* name, Index columns, Index ld) {
    return where ? Output<T>::device(call.array<T>(name), columns, ld, *where)
                 : Output<T>::host(call.array<T>(name), columns, ld);
  };
  Input<T> a = input("a", lda);
  Output<T> u;
  if (call.vectors()) u = output(call.has("z") ? "z" : "a", call.room(), call.integer("ldz", lda));
  if (call.has("b")) {
    a = a.with_metric(input("b", ldb), static_cast<Form>(call.integer("itype")));
    u = u.with_factor(output("b", n, ldb));
  }
  return solver.solve(a, u).values();
}

}  // namespace

std::vector<double> solve_whole(const Arguments& call, Options options, std::optional<DeviceStream> where) {
  call.select_in(options);
  Shared& shared = shared_for(options);
  const std::scoped_lock turn(shared.turn);
  if (shared.solver != nullptr) {
    shared.solver->configure(options);
  } else {
    shared.solver = new Solver(options);
  }
  return call.with_type([&]<class T>(T) { return solve_on<T>(*shared.solver, call, where); });
}

}  // namespace eig::compat
