#include <future>

#include "dist/fixture.hpp"
#include "support/nccl_installed.hpp"
#include "support/nccl_processes.hpp"

using namespace eig::test;
using eig::ErrorCode;
using Fault = NcclStandIn::Fault;
using nccl::Status;

namespace {
// Thread ranks have new threads for every run.
void on_new_thread(const std::function<void()>& work) { std::async(std::launch::async, work).get(); }
}  // namespace

TEST_CASE("a context connects once, and leaves no communicator behind") {
  Fixture fixture(checked_ranks(3), Transport::stand_in);
  CHECK(fixture.nccl.communicators_alive() == 3);
  const int warm_up = fixture.nccl.collectives();
  CHECK(warm_up > 0);
  CHECK(fixture.works());
  CHECK(fixture.works());
  CHECK(fixture.nccl.collectives() == warm_up + 2 * 3);
  fixture.context.reset();
  CHECK(fixture.nccl.communicators_made() == 3);
  CHECK(fixture.nccl.communicators_alive() == 0);
  CHECK(fixture.nccl.misuses().empty());
}

TEST_CASE("an NCCL error stops all ranks, and the next run connects again") {
  Fixture fixture(ranks_of(3, GENERATE(true, false)), Transport::stand_in);
  // A connection is made only after a failure, so that fault cannot come first.
  for (const Fault fault : {Fault::in_call, Fault::while_connecting, Fault::in_progress, Fault::after_call}) {
    CAPTURE(fault);
    if (fault != Fault::while_connecting) CHECK(fixture.works());
    fixture.nccl.inject(fault, 1);
    const Failure failure = failure_of([&] { static_cast<void>(fixture.works()); });
    CHECK(failure.code == ErrorCode::communication);
    CHECK(failure.says("NCCL failed on rank 1"));
    CHECK(failure.says("system error: an injected fault"));
    CHECK(fixture.nccl.communicators_alive() == 0);
  }
  CHECK(fixture.works());
  CHECK(fixture.nccl.misuses().empty());
}

TEST_CASE(
    "threads meet before an NCCL call and after it, so that none loads a kernel beside a lone collective") {
  Fixture fixture(ranks_of(2, false), Transport::stand_in);
  fixture.nccl.inject(Fault::slow, 1);
  const int before = fixture.nccl.collectives();
  int begun_early = -1, left_in_progress = -1;
  fixture.run([&](Rank& rank, Arena& arena) {
    const Vector<double> x = arena.vector<double>(1);
    if (rank.index == 1) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      begun_early = fixture.nccl.collectives() - before;
    }
    rank.communicator.all_reduce(rank.queue, x);
    if (rank.index == 0) left_in_progress = fixture.nccl.calls_in_progress();
  });
  CHECK(begun_early == 0);
  CHECK(left_in_progress == 0);
}

TEST_CASE("a stalled collective or connection ends with its likely cause") {
  PlacementRequest request = ranks_of(2, false);
  request.time_limit = std::chrono::seconds(1);
  Fixture fixture(request, Transport::stand_in);
  for (const char* cause : {"a link has failed", "peer-to-peer"}) {
    fixture.nccl.inject(Fault::stall, 1);
    const Failure failure = failure_of([&] { static_cast<void>(fixture.works()); });
    CAPTURE(failure.message);
    CHECK(failure.code == ErrorCode::communication);
    CHECK(failure.says("passed the time limit of 1 s"));
    CHECK(failure.says(cause));
    CHECK(failure.says("NCCL_P2P_DISABLE=1"));
  }
  CHECK(fixture.works());
}

TEST_CASE("a failure is reported even if NCCL's abort never returns") {
  NcclStandIn stand_in;
  std::promise<void> end_of_test;
  NcclTable table = stand_in.table();
  table.comm_abort = [abort = table.comm_abort,
                      later = end_of_test.get_future().share()](nccl::Handle handle) {
    const Status status = abort(handle);
    later.wait();
    return status;
  };
  PlacementRequest request = ranks_of(2, false);
  request.time_limit = std::chrono::seconds(1);
  const Fixture fixture(make_context(request, std::make_shared<NcclThreads>(table)));
  CHECK(fixture.failure([](Rank&, Arena&) { fail(ErrorCode::not_finite, "the cause"); }).says("the cause"));
  CHECK(fixture.works());
  end_of_test.set_value();
}

TEST_CASE("a rank may stay in the caller's code for longer than the time limit") {
  PlacementRequest request = ranks_of(2, false);
  request.time_limit = std::chrono::milliseconds(50);
  const Fixture fixture(request);
  CHECK_NOTHROW(fixture.run([](Rank& rank, Arena& arena) {
    rank.communicator.all_reduce(rank.queue, arena.vector<double>(1));
    rank.between_collectives(
        [&] { std::this_thread::sleep_for(std::chrono::milliseconds(150 * rank.index)); });
  }));
}

TEST_CASE("the warm-up finds a link that changes the data") {
  NcclStandIn stand_in;
  stand_in.inject(Fault::bad_link, 2);
  const Failure failure =
      failure_of([&] { make_context(ranks_of(3, false), std::make_shared<NcclThreads>(stand_in.table())); });
  CHECK(failure.code == ErrorCode::communication);
  CHECK(failure.says("NCCL gave rank 2 wrong data in a broadcast from rank 0"));
}

TEST_CASE("over NCCL the host stays within a step of its device") {
  const Fixture fixture(checked_ranks(2), Transport::stand_in);
  std::array<double, 2> seen{};
  fixture.run([&](Rank& rank, Arena& arena) {
    const Vector<double> x = arena.vector<double>(1);
    const Memory pinned = rank.device.allocate_pinned(sizeof(double));
    double* const on_host = new (pinned.get()) double(0);
    fill(rank.queue, x, 1.0);
    rank.queue.transfer(x, Vector<double>{on_host, 1});
    rank.progress(0.5);
    rank.progress(1);
    seen.at(rank.local) = *on_host;
    rank.queue.synchronize();
  });
  CHECK(seen == std::array{1.0, 1.0});
}

TEST_CASE("an NCCL that is missing or too old is named") {
  const Failure missing = failure_of([] { load_nccl("libnccl-that-is-not-there.so"); });
  CHECK(missing.code == ErrorCode::communication);
  CHECK(missing.says("NCCL 2.18.0 or later"));
  CHECK(missing.says("libnccl-that-is-not-there.so"));
  CHECK(failure_of([] { load_nccl("libm.so.6"); }).says("no function ncclGetVersion"));

  const auto with_version = [](int number) {
    const NcclStandIn old(number);
    return failure_of([&] { make_context(checked_ranks(2), std::make_shared<NcclThreads>(old.table())); });
  };
  CHECK(with_version(21212).says("is 2.12.12"));
  CHECK(with_version(2708).says("is 2.7.8"));
}

TEST_CASE("the installed NCCL has every function of the table") {
  EIG_NEEDS_NCCL()
  const NcclTable table = load_nccl();
  CHECK(describe_nccl().starts_with("NCCL: 2."));
  CHECK(std::string(table.get_error_string(Status::invalid_usage)).starts_with("invalid usage"));
}

TEST_CASE("contexts that use NCCL on one device take turns") {
  const Fixture first(checked_ranks(2), Transport::stand_in), second(checked_ranks(2), Transport::stand_in);
  std::atomic<int> inside = 0, overlaps = 0;
  const auto take_turns = [&](const Fixture& fixture) {
    for (int run = 0; run < 10; ++run) {
      fixture.run([&](Rank& rank, Arena&) {
        if (rank.index != 0) return;
        overlaps += ++inside != 1;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        --inside;
      });
    }
  };
  std::future<void> other = std::async(std::launch::async, [&] { take_turns(second); });
  take_turns(first);
  other.get();
  CHECK(overlaps == 0);

  const Failure nested =
      first.failure([&](Rank& rank, Arena&) { rank.on_caller([&] { take_turns(second); }); });
  CHECK(nested.code == ErrorCode::invalid_argument);
}

TEST_CASE("the stand-in refuses what NCCL forbids") {
  NcclStandIn stand_in;
  const NcclTable& table = stand_in.table();
  Bench bench;
  double* const x = bench.arena.vector<double>(1).data;
  nccl::UniqueId id{};
  nccl::Handle handle = nullptr;
  nccl::Config config;
  const auto sum = [&](Queue& queue) {
    return table.all_reduce(x, x, 1, nccl::Type::float64, nccl::Operator::sum, handle, queue);
  };
  const auto settle = [&] {
    Status state = Status::in_progress;
    while (state == Status::in_progress)
      REQUIRE(table.comm_get_async_error(handle, &state) == Status::success);
    REQUIRE(state == Status::success);
  };

  REQUIRE(table.get_unique_id(&id) == Status::success);
  table.comm_init_rank_config(&handle, 1, id, 0, &config);
  config.blocking = 0;
  REQUIRE(table.comm_init_rank_config(&handle, 1, id, 0, &config) == Status::in_progress);
  sum(bench.queue);
  settle();
  REQUIRE(sum(bench.queue) == Status::in_progress);
  settle();
  sum(bench.device->queue(Lane::copy_in));
  std::thread([&] { sum(bench.queue); }).join();
  table.comm_abort(handle);
  sum(bench.queue);
  CHECK(stand_in.misuses() == std::vector<std::string>{"a blocking communicator",
                                                       "a call while another is in progress",
                                                       "a queue that is not the communicator's",
                                                       "a call from another thread", "a use after an abort"});
}

TEST_CASE("threads see that their calls differ before NCCL gets them") {
  const Fixture fixture(ranks_of(2, false), Transport::stand_in);
  const Failure failure = fixture.failure([](Rank& rank, Arena& arena) {
    rank.communicator.all_reduce(rank.queue, arena.vector<float>(1 + rank.index));
  });
  CHECK(failure.says("out of step"));
  CHECK(fixture.nccl.misuses().empty());
}

TEST_CASE("real NCCL carries collectives between two processes", "[gpu]") {
  EIG_NEEDS_NCCL()
  constexpr eig::Index kSize = 1001;
  struct Shared {
    std::array<std::array<Complex64, kSize>, kProcesses> sums, copies;
    std::array<bool, kProcesses> sums_doubles;
  };
  const auto message = [](int rank) {
    return random_matrix<Complex64>(kSize, 1, static_cast<std::uint64_t>(rank)).entries;
  };
  const auto found = run_processes<Shared>(
      current_test_name(), [&](const std::shared_ptr<HostGroup>& group, Shared& shared) {
        const auto me = static_cast<std::size_t>(group->process());
        std::optional<Fixture> fixture;
        on_new_thread([&] { fixture.emplace(make_context(checked_ranks(1), group)); });
        const auto exchange = [&](Rank& rank, Arena& arena) {
          const Vector<Complex64> x = arena.vector<Complex64>(kSize), y = arena.vector<Complex64>(kSize);
          rank.queue.upload(message(rank.index), x);
          rank.queue.transfer(x, y);
          rank.communicator.all_reduce(rank.queue, x);
          rank.communicator.broadcast(rank.queue, y, 1);
          std::copy_n(rank.queue.download(x).data(), kSize, shared.sums[me].data());
          std::copy_n(rank.queue.download(y).data(), kSize, shared.copies[me].data());
        };
        for (int run = 0; run < 8; ++run) on_new_thread([&] { fixture->run(exchange); });
        on_new_thread([&] { shared.sums_doubles[me] = fixture->works(); });
      });

  const std::vector<Complex64> second = message(1);
  std::vector<Complex64> sum = message(0);
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += second[i];
  for (std::size_t r = 0; r < kProcesses; ++r) {
    CHECK(std::equal(sum.begin(), sum.end(), found->sums[r].begin()));
    CHECK(std::equal(second.begin(), second.end(), found->copies[r].begin()));
    CHECK(found->sums_doubles[r]);
  }
}

TEST_CASE("real NCCL is aborted for a rank that fails and then connects again", "[gpu]") {
  EIG_NEEDS_NCCL()
  struct Shared {
    std::array<ErrorCode, kProcesses> codes;
    std::array<bool, kProcesses> works_again;
  };
  const auto found = run_processes<Shared>(current_test_name(), [](const std::shared_ptr<HostGroup>& group,
                                                                   Shared& shared) {
    const auto me = static_cast<std::size_t>(group->process());
    const Fixture fixture(make_context(ranks_of(1, false), group));
    const Failure failure = fixture.failure([](Rank& rank, Arena& arena) {
      const Vector<double> x = arena.vector<double>(5);
      rank.communicator.barrier();
      if (rank.index == 1) {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));  // Rank 0's kernel starts, and waits.
        fail(ErrorCode::not_finite, "the cause");
      }
      rank.communicator.all_reduce(rank.queue, x);
      rank.queue.synchronize();
    });
    shared.codes[me] = failure.code;
    shared.works_again[me] = fixture.works();
  });
  for (std::size_t r = 0; r < kProcesses; ++r) {
    CHECK(found->codes[r] == ErrorCode::not_finite);
    CHECK(found->works_again[r]);
  }
}

TEST_CASE("real NCCL is given up when a rank never joins a collective", "[gpu]") {
  EIG_NEEDS_NCCL()
  using Shared = std::array<bool, kProcesses>;
  const auto timed_out =
      run_processes<Shared>(current_test_name(), [](const std::shared_ptr<HostGroup>& group, Shared& shared) {
        Placement placement = group->place(ranks_of(1, false));
        placement.time_limit = std::chrono::seconds(4);
        const Fixture fixture(std::make_unique<Context>(group, placement));
        const Failure failure = fixture.failure([](Rank& rank, Arena& arena) {
          if (rank.index == 0) rank.communicator.all_reduce(rank.queue, arena.vector<double>(5));
          if (rank.index == 0) return rank.queue.synchronize();
          for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) rank.on_caller([] {});
        });
        shared.at(static_cast<std::size_t>(group->process())) =
            failure.says("rank 0 passed the time limit of 4 s");
      });
  CHECK(*timed_out == Shared{true, true});
}
