// Failed calls, flipped bits and killed processes.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <iostream>

#include "device/entrywise.hpp"
#include "support/runner.hpp"
#include "support/scratch.hpp"
#include "trust/trials.hpp"
#include "trust/vendor_stand_in.hpp"

namespace eig::solve_test {

namespace {

constexpr Index kFaultOrder = 16;
constexpr Tuning kFaultTuning{2, 2, 4, 5, 5, 8, 2};

struct FaultKind {
  const char* name;
  Seam seam;
  std::optional<ErrorCode> code;  // Nothing if the solve must get over it.
  const char* cause = Injector::kMark;
  int error = EIO;
};

constexpr FaultKind kAllocation{"allocation", Seam::allocation, ErrorCode::device_memory};
constexpr FaultKind kLaunch{"launch", Seam::launch, ErrorCode::device_fault};
constexpr FaultKind kQueuedWork{"queued work", Seam::queued_work, ErrorCode::device_fault};
constexpr FaultKind kCopy{"copy", Seam::copy, ErrorCode::device_fault};
constexpr FaultKind kEvent{"event", Seam::event, ErrorCode::device_fault};
constexpr FaultKind kHeap{"heap", Seam::heap, ErrorCode::host_memory, "not enough memory"};
constexpr FaultKind kCollective{"collective", Seam::collective, ErrorCode::communication};
constexpr FaultKind kFileFaults[] = {
    {"reservation", Seam::reserve, ErrorCode::disk_space, "scratch directory", ENOSPC},
    {"read", Seam::read, ErrorCode::io, "cannot read a scratch file"},
    {"write", Seam::write, ErrorCode::io, "cannot write a scratch file"},
    {"full disk", Seam::write, ErrorCode::disk_space, "scratch directory", EDQUOT},
    {"interrupted read", Seam::read, std::nullopt, "", EINTR},
    {"short read", Seam::read, std::nullopt, "", 0},
    {"short write", Seam::write, std::nullopt, "", 0}};

// A solver that does one solve again and again.
struct Victim {
  Solver& solver;
  Injector& injector;
  const test::Scratch& folder;
  Dense a;
  Call call;
  Solution sound = solve(solver, a, call);
  Index allocations = injector.live_allocations();

  void suffer(const FaultKind& kind, int rank, Index k) const {
    CAPTURE(kind.name, rank, k);
    const auto start = std::chrono::steady_clock::now();
    injector.arm(kind.seam, rank, k, kind.error);
    const auto outcome = outcome_of(solver, a, call);
    const Error* const error = std::get_if<Error>(&outcome);
    const bool struck = injector.disarm() > k;
    CHECK(std::chrono::steady_clock::now() - start < std::chrono::minutes(1));  // No rank sat out its limit.

    // How often a rank uses the heap depends on how long it waits, and the C++ library hides some failures.
    if (kind.seam != Seam::heap) {
      REQUIRE(struck);
      REQUIRE((error != nullptr) == kind.code.has_value());
    }
    if (error) {
      CHECK_THAT(error->what(), contains(kind.cause));
      REQUIRE(error->code() == kind.code);
    } else {
      REQUIRE(same_bits(std::get<Solution>(outcome), sound));
    }
    REQUIRE(injector.live_allocations() <= allocations);
    REQUIRE(open_files(folder / "") + folder.file_count() == 0);
    REQUIRE(same_bits(solve(solver, a, call), sound));
    REQUIRE(injector.live_allocations() == allocations);
  }

  // One call from each of EIGMG_TEST_FAULTS equal stretches of each rank's calls; all, if there are no more.
  void sweep(const FaultKind& kind) const {
    if (on_card() && (kind.seam == Seam::queued_work || kind.seam == Seam::heap)) return;
    Dice dice(setting("EIGMG_TEST_SEED", 1));
    Index tried = 0, possible = 0;
    for (int rank = 0; rank < sound.result.ranks(); ++rank) {
      injector.arm(kind.seam, rank, Injector::kNever);
      solve(solver, a, call);
      const Index calls = injector.disarm();
      const Index count = std::min(calls, setting("EIGMG_TEST_FAULTS", on_card() ? 1 : 8));
      for (Index i = 0; i < count; ++i)
        suffer(kind, rank, dice.between(i * calls / count, (i + 1) * calls / count - 1));
      tried += count;
      possible += calls;
    }
    CHECK(tried > 0);
    std::cout << "Faults injected: " << tried << " of " << possible << ", " << kind.name << '\n';
  }
};

// Sign, exponent and the top of the mantissa of a double.
void flip_a_bit(Dice& dice, std::byte* number) {
  const int bit = dice.among({63, 62, 61, 56, 52, 51, 40});
  number[bit / 8] ^= std::byte{1} << bit % 8;
}

void flip_a_bit(Dice& dice, impl::Matrix<std::byte> doubles) {
  const Index row = dice.between(0, doubles.rows / 8 - 1);
  flip_a_bit(dice, doubles.at(8 * row, dice.between(0, doubles.columns - 1)));
}

// Repeats a solve, without the full check, that `spoil` has prepared a flipped bit for. Each must be right,
// or refused with `code`.
void expect_no_wrong_answer(Solver& solver, const Dense& a, ErrorCode code,
                            const std::function<void(Dice&)>& spoil) {
  const Index trials = 2 * setting("EIGMG_TEST_FAULTS", 8), first = setting("EIGMG_TEST_SEED", 1);
  Index refused = 0;
  for (Index seed = first; seed < first + trials; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    spoil(dice);
    const auto outcome = outcome_of(solver, a, {.sink = Place::callback});
    if (const Error* error = std::get_if<Error>(&outcome)) {
      const std::string message = error->what();
      CAPTURE(message);
      // A huge entry can overflow in the reduction, before the certificate has anything to judge.
      const bool overflowed = message.ends_with("of the tridiagonal matrix is not finite");
      CHECK((error->code() == code || (code == ErrorCode::check_failed && overflowed)));
      ++refused;
    } else {
      verify(std::get<Solution>(outcome));
    }
  }
  CHECK(refused > 0);  // The others hit padding, or entries that are no longer needed.
  std::cout << "Bits flipped: " << trials << ", refused: " << refused << '\n';
}

}  // namespace

TEST_CASE("any call of a solve on disk may fail", "[faults]") {
  const bool iterates = GENERATE(false, true);
  const test::Scratch folder;
  Injector injector;
  {
    const Options options =
        Setup{Reduction::two_stage, 2, iterates}.tuned(kFaultTuning).scratch(folder / "").check(true);
    const Dense a = random_hermitian(kFaultOrder);
    const Call call{.source = Place::callback, .sink = Place::callback};
    Solver solver(options);
    solver.configure(squeezed(solver, options, a, call));
    const Victim victim{solver, injector, folder, a, call};
    verify(victim.sound);
    REQUIRE(victim.sound.result.disk_bytes() >
            kFaultOrder * kFaultOrder * 8);  // More than the check's copy of U.
    for (const FaultKind& kind : {kAllocation, kLaunch, kQueuedWork, kCopy, kEvent, kHeap})
      victim.sweep(kind);
    for (const FaultKind& kind : kFileFaults) victim.sweep(kind);
  }
  CHECK(injector.live_allocations() == 0);
}

TEST_CASE("any call of a generalized solve in place may fail", "[faults]") {
  const test::Scratch folder;
  Injector injector;
  {
    const Dense b = dominant_metric(9);
    Solver solver(Setup{Reduction::one_stage, 2}.tuned({.block_width = 4, .slab_width = 3}));
    const Victim victim{solver, injector, folder, random_hermitian(9),
                        Call{.precision = Precision::c,
                             .sink = Place::in_place,
                             .metric = {.b = &b, .factor = Place::in_place}}};
    verify(victim.sound);
    for (const FaultKind& kind : {kAllocation, kLaunch, kQueuedWork, kCopy, kEvent, kHeap})
      victim.sweep(kind);
  }
  CHECK(injector.live_allocations() == 0);
}

TEST_CASE("any call of a solve that is handed off in kept memory may fail", "[faults][hand-off]") {
  const test::Scratch folder;
  Injector injector;
  {
    const VendorStandIn vendor(injector);
    Solver solver(one_rank());
    const Victim victim{solver, injector, folder, random_hermitian(kFaultOrder),
                        Call{.sink = Place::in_place}};
    verify(victim.sound);
    REQUIRE(victim.sound.result.handed_off());
    for (const FaultKind& kind : {kLaunch, kCopy, kEvent}) victim.sweep(kind);
  }
  CHECK(injector.live_allocations() == 0);
}

TEST_CASE("any collective may fail", "[faults]") {
  EIG_FOR_EACH_SETUP(3);
  const test::Scratch folder;
  Injector injector;
  injector.use_nccl();
  {
    Solver solver(setup.tuned({.block_width = 4, .bandwidth = 2}).check(true));
    const Victim victim{solver, injector, folder, random_hermitian(13), Call{.sink = Place::in_place}};
    verify(victim.sound);
    victim.sweep(kCollective);
  }
  CHECK(injector.live_allocations() == 0);
  CHECK(injector.nccl().communicators_alive() == 0);
  CHECK(injector.nccl().misuses().empty());
}

// The blocks that receive A hold its reflectors later.
TEST_CASE("a flipped bit in the working matrix or in a reflector gives no wrong answer", "[flips][cpu]") {
  EIG_FOR_EACH_SETUP(1);
  const std::string stage = GENERATE_COPY(
      as<std::string>(), setup.reduction == Reduction::one_stage ? "tridiagonalization" : "band_reduction",
      "divide_and_conquer");
  CAPTURE(stage);
  Injector injector;
  std::vector<impl::Matrix<std::byte>> blocks;
  Dice* dice = nullptr;
  injector.after_transfer = [&](impl::Matrix<std::byte> block) { blocks.push_back(block); };
  Solver solver(
      setup.plain().set("block-width", "8").set("bandwidth", "4").progress([&](const Progress& now) {
        if (now.stage() != stage || dice == nullptr) return true;
        flip_a_bit(*dice, blocks.at(static_cast<std::size_t>(dice->between(0, std::ssize(blocks) - 1))));
        dice = nullptr;
        return true;
      }));
  expect_no_wrong_answer(solver, random_hermitian(kSmall), ErrorCode::check_failed, [&](Dice& own) {
    blocks.clear();
    dice = &own;
  });
}

TEST_CASE("a flipped bit in a block from host memory gives no wrong answer", "[flips][cpu]") {
  const std::string stage = GENERATE("band_reduction", "bulge_reflectors");
  CAPTURE(stage);
  Injector injector;
  bool in_stage = false;
  Options options = Setup{Reduction::two_stage, 1}.plain().set("block-width", "4").set("bandwidth", "2");
  options.set("slab-width", "41").set("deferred-columns", "2").progress([&](const Progress& now) {
    in_stage = now.stage() == stage;
    return true;
  });
  const Dense a = random_hermitian(kSmall);
  Solver solver(options);
  solver.configure(options.device_memory(least_bytes(solver, Options(options).device_memory(1), a, {})));
  expect_no_wrong_answer(solver, a, ErrorCode::check_failed, [&](Dice& dice) {
    in_stage = false;
    injector.after_transfer = [&, wait = dice.between(0, 7)](impl::Matrix<std::byte> block) mutable {
      if (in_stage && wait-- == 0) flip_a_bit(dice, block);
    };
  });
}

TEST_CASE("a flipped bit in a scratch file is blamed on the file", "[flips][cpu]") {
  Injector injector;
  const Options options = Setup{Reduction::two_stage, 1}.tuned(kFaultTuning);
  const Dense a = random_hermitian(kFaultOrder);
  Solver solver(options);
  solver.configure(squeezed(solver, options, a, {.sink = Place::callback}));
  injector.arm(Seam::read, 0, Injector::kNever);
  solve(solver, a, {.sink = Place::callback});
  const Index reads = injector.disarm();
  REQUIRE(reads > 0);
  expect_no_wrong_answer(solver, a, ErrorCode::io, [&](Dice& dice) {
    // The first reads come before the certificate has seen A.
    const Index last = dice.one_in(2) ? 15 : reads - 1;
    injector.after_read = [&dice, wait = dice.between(0, last)](impl::Matrix<std::byte> bytes) mutable {
      if (wait-- == 0) flip_a_bit(dice, bytes);
    };
  });
}

TEST_CASE("a process that is killed leaves no scratch file", "[cpu]") {
  const test::Scratch folder;
  const Dense a = random_hermitian(kFaultOrder);
  Options options = Setup{Reduction::two_stage, 2}.tuned(kFaultTuning).scratch(folder / "");
  Solver solver(options);
  options = squeezed(solver, options, a, {});
  solver.configure(options.progress([&](const Progress& now) {
    if (now.stage() == "bulge_chase" && open_files(folder / "") == 2) std::raise(SIGKILL);
    return true;
  }));
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) _exit(code_of([&] { solve(solver, a); }) ? 1 : 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  CHECK(folder.file_count() == 0);
}

TEST_CASE("an illegal access is reported as one, with its stage", "[gpu][illegal]") {
  test::restart_after_this_case();
  Injector injector;
  std::atomic<bool> due = false;
  injector.before_launch = [&](impl::Queue& queue) {
    auto* const nowhere = reinterpret_cast<double*>(4096);
    if (due.exchange(false)) impl::fill(queue, impl::Vector<double>{nowhere, 1024}, 0);
  };
  Solver solver(Setup{Reduction::two_stage, 1}.plain().progress([&](const Progress& now) {
    due = now.stage() == "band_reduction";
    return true;
  }));
  const Error error = failure_of(solver, random_hermitian(200), {.sink = Place::in_place});
  CHECK(error.code() == ErrorCode::device_fault);
  CHECK_THAT(error.what(), contains("cudaErrorIllegalAddress") && contains("\"band_reduction\""));
  CHECK_FALSE(error.input_overwritten());
}

}  // namespace eig::solve_test
