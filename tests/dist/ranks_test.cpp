#include <set>

#include "dist/fixture.hpp"
#include "support/catch.hpp"

using namespace eig::test;
using eig::ErrorCode;

namespace {

struct CallersOwn {
  int value;
};

struct Throw {
  void cpu() const { fail(ErrorCode::no_convergence, "from a task"); }
  void gpu(const Gpu&) const { cpu(); }
};

void all_reduce_and_wait(Rank& rank, Vector<double> x) {
  rank.communicator.all_reduce(rank.queue, x);
  rank.queue.synchronize();
}

// How many of 32 seeds give a wrong answer. One queue writes x and the other copies it, in either order.
int seeds_that_go_wrong(bool write_first, bool wait) {
  int wrong = 0;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    Fixture(checked_ranks(1, seed)).run([&](Rank& rank, Arena& arena) {
      Queue &first = rank.device.queue(Lane::copy_in), &second = rank.queue;
      const Vector<double> x = arena.vector<double>(1), y = arena.vector<double>(1);
      fill(second, x, 1);
      second.synchronize();
      write_first ? fill(first, x, 2) : first.transfer(x, y);
      if (wait) second.wait(first.record());
      write_first ? second.transfer(x, y) : fill(second, x, 2);
      second.synchronize();
      first.synchronize();
      wrong += second.download(y).front() != (write_first ? 2 : 1);
    });
  }
  return wrong;
}

}  // namespace

TEST_CASE("each of several ranks has a thread, and callbacks take turns on the caller's") {
  const int ranks = GENERATE(1, 3);
  const std::thread::id caller = std::this_thread::get_id();
  std::set<std::thread::id> rank_threads, callback_threads;
  std::multiset<int> served;
  Fixture(checked_ranks(ranks)).run([&](Rank& rank, Arena&) {
    const std::thread::id mine = std::this_thread::get_id();
    for (int k = 0; k < 20; ++k) {
      rank.on_caller([&] {
        rank_threads.insert(mine);
        callback_threads.insert(std::this_thread::get_id());
        served.insert(rank.index);
      });
    }
  });
  CHECK(std::ssize(rank_threads) == ranks);
  CHECK(rank_threads.contains(caller) == (ranks == 1));
  CHECK(callback_threads == std::set{caller});
  for (int r = 0; r < ranks; ++r) CHECK(served.count(r) == 20);
}

TEST_CASE("all ranks stop with the first error, and the context runs again") {
  const Transport transport = GENERATE(Transport::threads, Transport::stand_in);
  const Fixture fixture(ranks_of(3, GENERATE(true, false)), transport);

  for (const bool in_barrier : {false, true}) {
    const Failure failure = fixture.failure([&](Rank& rank, Arena& arena) {
      const Vector<double> x = arena.vector<double>(5);
      rank.communicator.all_reduce(rank.queue, x);
      if (rank.index == 1) fail(ErrorCode::not_finite, "the cause");
      in_barrier ? rank.communicator.barrier() : all_reduce_and_wait(rank, x);
    });
    CHECK(failure.code == ErrorCode::not_finite);
    CHECK(failure.message == "the cause");
    CHECK(fixture.nccl.communicators_alive() == 0);
    CHECK(fixture.works());
  }

  int calls = 0, thrown = 0;
  try {
    fixture.run([&](Rank& rank, Arena&) { rank.on_caller([&] { throw CallersOwn{++calls}; }); });
  } catch (const CallersOwn& exception) {
    thrown = exception.value;
  }
  CHECK(thrown == 1);
  CHECK(calls == 1);
  CHECK(fixture.works());

  const Failure early = fixture.failure([](Rank& rank, Arena& arena) {
    if (rank.index != 2) all_reduce_and_wait(rank, arena.vector<double>(5));
  });
  CHECK(early.says("out of step"));
  CHECK(fixture.works());
  CHECK(fixture.nccl.misuses().empty());
}

TEST_CASE("a context refuses what it cannot be or do") {
  CHECK(failure_of([] { make_context({.devices = {count_gpus().count}}); }).code == ErrorCode::no_device);

  const Fixture fixture(checked_ranks(2));
  const Failure root = fixture.failure(
      [](Rank& rank, Arena& arena) { rank.communicator.broadcast(rank.queue, arena.vector<float>(1), 2); });
  CHECK(root.says("root"));
  CHECK(fixture.works());
}

TEST_CASE("checked mode catches the use of another rank's buffer, event or queue") {
  const Fixture fixture(checked_ranks(2));
  Vector<double> buffer;
  Event event;
  Queue* queue = nullptr;
  const auto misuse = [&](const std::function<void(Rank&)>& by_rank_1) {
    return fixture.failure([&](Rank& rank, Arena& arena) {
      if (rank.index == 0) {
        buffer = arena.vector<double>(4);
        event = rank.queue.record();
        queue = &rank.queue;
      }
      rank.communicator.barrier();
      if (rank.index == 1) by_rank_1(rank);
    });
  };
  CHECK(misuse([&](Rank& rank) { fill(rank.queue, buffer, 0); }).says("rank 1 used a buffer of rank 0"));
  CHECK(misuse([&](Rank& rank) { all_reduce_and_wait(rank, buffer); }).says("a buffer of rank 0"));
  CHECK(misuse([&](Rank& rank) { rank.queue.wait(event); }).says("an event of rank 0"));
  CHECK(misuse([&](Rank&) { queue->synchronize(); }).says("a queue of rank 0"));
}

TEST_CASE("checked mode catches a collective that is skipped or differs") {
  const Fixture fixture(checked_ranks(3), GENERATE(Transport::threads, Transport::stand_in));
  using Step = std::function<void(Rank&, Vector<double>, bool odd_one)>;
  const Step skipped = [](Rank& r, Vector<double> x, bool odd) {
    if (!odd) r.communicator.broadcast(r.queue, x, 0);
  };
  const Step count = [](Rank& r, Vector<double> x, bool odd) {
    r.communicator.all_reduce(r.queue, x.first(odd));
  };
  const Step root = [](Rank& r, Vector<double> x, bool odd) { r.communicator.broadcast(r.queue, x, odd); };
  const Step type = [](Rank& r, Vector<double> x, bool odd) {
    odd ? r.communicator.all_reduce(r.queue, x.as<float>().first(x.size))
        : r.communicator.all_reduce(r.queue, x);
  };
  for (const Step& step : {skipped, count, root, type}) {
    const Failure failure = fixture.failure([&](Rank& rank, Arena& arena) {
      const Vector<double> x = arena.vector<double>(4);
      step(rank, x, rank.index == 1);
      all_reduce_and_wait(rank, x);
    });
    CAPTURE(failure.message);
    CHECK(failure.code == ErrorCode::internal);
    CHECK(failure.says("out of step"));
  }
  CHECK(fixture.nccl.misuses().empty());
}

TEST_CASE("checked mode gives a wrong answer for a dropped wait", "[cpu]") {
  const bool write_first = GENERATE(true, false);
  CHECK(seeds_that_go_wrong(write_first, true) == 0);
  const int wrong = seeds_that_go_wrong(write_first, false);
  CHECK(wrong > 0);
  CHECK(wrong < 32);  // The order depends on the seed.
  CHECK(seeds_that_go_wrong(write_first, false) == wrong);
}

TEST_CASE("checked mode holds work back until it is awaited", "[cpu]") {
  Bench bench;
  double seen = 0;
  const Vector<double> x = bench.arena.vector<double>(1);
  fill(bench.queue, x, 5);
  bench.queue.transfer(x, Vector<double>{&seen, 1});
  CHECK(seen == 0);
  bench.queue.synchronize();
  CHECK(seen == 5);

  fill(bench.queue, Vector<double>{&seen, 1}, 6);
  bench.queue.abandon();
  bench.queue.synchronize();
  CHECK(seen == 5);
}

TEST_CASE("an exception in held work reaches the caller", "[cpu]") {
  const Fixture fixture(checked_ranks(3));
  for (const bool awaited : {true, false}) {
    const Failure failure = fixture.failure([&](Rank& rank, Arena& arena) {
      if (rank.index == 1) rank.queue.run<Throw>();
      if (awaited) all_reduce_and_wait(rank, arena.vector<double>(4));
    });
    CHECK(failure.message == "from a task");
    CHECK(fixture.works());
  }
}

TEST_CASE("in checked mode a wait has a time limit") {
  const auto group = std::make_shared<ThreadGroup>();
  Placement placement = group->place(checked_ranks(2));
  placement.time_limit = std::chrono::milliseconds(50);
  const Fixture fixture(std::make_unique<Context>(group, placement));
  const Failure failure = fixture.failure([](Rank& rank, Arena&) {
    if (rank.index == 0) return rank.communicator.barrier();
    // Stays away until the other has given up, which makes on_caller throw.
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) rank.on_caller([] {});
  });
  CHECK(failure.code == ErrorCode::communication);
  CHECK(failure.says("rank 0 passed the time limit"));
}
