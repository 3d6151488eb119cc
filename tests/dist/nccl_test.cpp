#include <future>

#include "dist/fixture.hpp"
#include "support/nccl_installed.hpp"
#include "support/nccl_processes.hpp"

using namespace eig::test;
using eig::ErrorCode;
using Fault = NcclStandIn::Fault;
using nccl::Status;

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

TEST_CASE("outside checked mode it is the stand-in that sees calls differ") {
  const Fixture fixture(ranks_of(2, false), Transport::stand_in);
  const Failure failure = fixture.failure([](Rank& rank, Arena& arena) {
    rank.communicator.all_reduce(rank.queue, arena.vector<float>(1 + rank.index));
  });
  CHECK(failure.says("calls that differ among the ranks"));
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
        const Fixture fixture(make_context(checked_ranks(1), group));
        fixture.run([&](Rank& rank, Arena& arena) {
          const Vector<Complex64> x = arena.vector<Complex64>(kSize), y = arena.vector<Complex64>(kSize);
          rank.queue.upload(message(rank.index), x);
          rank.queue.transfer(x, y);
          rank.communicator.all_reduce(rank.queue, x);
          rank.communicator.broadcast(rank.queue, y, 1);
          std::copy_n(rank.queue.download(x).data(), kSize, shared.sums[me].data());
          std::copy_n(rank.queue.download(y).data(), kSize, shared.copies[me].data());
        });
        shared.sums_doubles[me] = fixture.works();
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
