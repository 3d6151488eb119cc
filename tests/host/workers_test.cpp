#include "host/workers.hpp"

#include <cblas.h>
#include <sched.h>

#include <latch>
#include <set>

#include "device/entrywise.hpp"
#include "host/cgroups.hpp"
#include "host/resources.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace eig::test;

namespace {
constexpr Index kMuchWork = Index{1} << 40;
}

TEST_CASE("tasks run at once, and a loop within a task stays on its thread", "[cpu]") {
  const Workers workers(3);
  for (int round = 0; round < 50; ++round) {
    std::latch all_started(3);
    std::array<std::thread::id, 6> threads;
    parallel_for(3, kMuchWork, [&](Index outer) {
      all_started.arrive_and_wait();
      parallel_for(2, kMuchWork, [&](Index inner) {
        threads.at(static_cast<std::size_t>(2 * outer + inner)) = std::this_thread::get_id();
      });
    });
    CHECK(std::set(threads.begin(), threads.end()).size() == 3);
    CHECK((threads[0] == threads[1] && threads[2] == threads[3] && threads[4] == threads[5]));
  }
}

TEST_CASE("a pool stops after an exception, and throws that of the earliest task", "[cpu]") {
  ThreadPool pool(2);
  for (Index round = 0; round < 20; ++round) {
    std::latch both_started(2);
    std::atomic<Index> started = 0;
    const auto task = [&](Index k) {
      ++started;
      if (k > 1) return;
      both_started.arrive_and_wait();
      if (k == round % 2) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      throw std::runtime_error(std::to_string(k));
    };
    CHECK_THROWS_WITH(pool.run(100, task), "0");
    CHECK(started == 2);
  }
}

TEST_CASE("threads visit each entry of an entrywise operation once", "[cpu]") {
  const Workers workers(3);
  const Extent shape = GENERATE(Extent{0, 5}, Extent{70001, 1}, Extent{3, 30011}, Extent{8193, 9});
  const auto from = random_matrix<double>(shape.rows, shape.columns, 1);
  const HostMatrix<double> to(shape.rows, shape.columns);
  run_on_cpu(Add<double>{from.view(), to.view()});
  CHECK(distance(from, to) == 0);
}

TEST_CASE("there are no more workers than BLAS threads or allowed cores", "[cpu]") {
  const auto count_with = [](int blas_threads) {
    const int before = openblas_get_num_threads();
    openblas_set_num_threads(blas_threads);
    const Workers workers;
    const int count = Workers::count();
    openblas_set_num_threads(before);
    return count;
  };
  CHECK(count_with(1) == 1);
  CHECK(count_with(2) == std::min(usable_cores(), 2));
  CHECK(usable_cores() == cores_in_quota("/", usable_cores()));
  CHECK(Workers::count() == 1);

  int pinned = 0;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) pinned = count_with(2);
  }).join();
  CHECK(pinned == 1);
}

TEST_CASE("a container's quota of processor time limits the cores", "[cpu]") {
  const Scratch root;
  const auto put = [&](const std::string& name, const std::string& content) {
    root.write(name, content + '\n');
    return cores_in_quota(root / "", 16);
  };
  SECTION("version 2") {
    CHECK(put("proc/self/cgroup", "0::/job/step") == 16);
    CHECK(put("sys/fs/cgroup/job/step/cpu.max", "max 100000") == 16);
    CHECK(put("sys/fs/cgroup/job/step/cpu.max", "450000 100000") == 5);
    CHECK(put("sys/fs/cgroup/job/cpu.max", "20000 100000") == 1);
  }
  SECTION("version 1") {
    put("proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/docker/abc");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000");
    CHECK(put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1") == 16);
    CHECK(put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000") == 2);
  }
}
