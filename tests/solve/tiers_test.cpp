// Budgets that push the triangle and the reflectors to host memory and to disk.
#include <sys/mman.h>
#include <sys/resource.h>

#include "solve/harness.hpp"
#include "support/scratch.hpp"

namespace eig::solve_test {

namespace {

// Twenty block columns, which outweigh the stages' own memory.
constexpr Index kTieredOrder = 157;
constexpr Tuning kTuning{.leaf_size = 16, .slab_width = 30, .tile = 16};

Estimate plan(const Options& options, Precision precision, Index n = kTieredOrder, bool vectors = true) {
  Solver solver(options);
  if (precision == Precision::s) return solver.plan<float>(n, vectors);
  if (precision == Precision::d) return solver.plan<double>(n, vectors);
  if (precision == Precision::c) return solver.plan<std::complex<float>>(n, vectors);
  return solver.plan<std::complex<double>>(n, vectors);
}

Error refusal(const Options& options, Precision precision, Index n = kTieredOrder, bool vectors = true) {
  try {
    plan(options, precision, n, vectors);
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("a plan that had to be refused was made");
}

Index least_device(Options options, Precision precision, Index n = kTieredOrder, bool vectors = true) {
  return refusal(options.device_memory(1), precision, n, vectors).bytes_needed();
}

Index least_host(Options options, Precision precision, Index n = kTieredOrder, bool vectors = true) {
  return refusal(options.host_memory(1), precision, n, vectors).bytes_needed();
}

// Through callbacks, as plan() assumes. It must take just what was planned, within its budgets.
Solution solve_within(Options options, Index device, Index host, const Dense& a, Precision precision,
                      Place sink = Place::callback) {
  CAPTURE(device, host);
  options.device_memory(device).host_memory(host);
  Solver solver(options);
  Solution solution = solve(solver, a, {.precision = precision, .source = Place::callback, .sink = sink});
  verify(solution);
  const Result& result = solution.result;
  const Estimate planned = plan(options, precision, a.rows, sink != Place::nowhere);
  CHECK(result.peak_device_bytes() == planned.peak_device_bytes());
  CHECK(result.peak_host_bytes() == planned.peak_host_bytes());
  CHECK(result.disk_bytes() == planned.disk_bytes());
  CHECK(result.peak_device_bytes() <= device);
  CHECK(result.peak_host_bytes() <= host);
  return solution;
}

// A card takes a second for each of these solves, whose kernels are tiny.
std::vector<std::pair<int, Precision>> ranks_and_precisions() {
  if (backend_under_test() == Backend::cuda) return {{1, Precision::d}, {3, Precision::c}};
  std::vector<std::pair<int, Precision>> all;
  for (const Precision precision : kPrecisions) all.insert(all.end(), {{1, precision}, {3, precision}});
  return all;
}

constexpr Index kAmple = Index{1} << 30;

}  // namespace

TEST_CASE("small budgets force each tier") {
  const auto [ranks, type] = GENERATE(from_range(ranks_and_precisions()));
  const Setup setup{Reduction::two_stage, ranks};
  const Precision precision = type;
  CAPTURE(setup, precision);
  const Options options = setup.tuned(kTuning).set("checked", std::to_string(static_cast<int>(precision)));
  const Dense a = random_hermitian(kTieredOrder);
  const Estimate in_core = plan(options, precision);
  const Index device = least_device(options, precision), host = least_host(options, precision);
  REQUIRE(device < in_core.peak_device_bytes());

  const Solution in_host = solve_within(options, device, kAmple, a, precision);
  const Index spilled = in_host.result.peak_host_bytes() - in_core.peak_host_bytes();
  CHECK(spilled >= kTieredOrder * kTieredOrder * 2);
  CHECK(in_host.result.disk_bytes() == 0);

  const Solution on_disk = solve_within(options, device, host, a, precision);
  CHECK(on_disk.result.disk_bytes() >= spilled);
  CHECK(on_disk.result.disk_bytes() <= spilled + Index{40} * 8);  // A checksum for each block.
  CHECK(on_disk.u.entries == in_host.u.entries);

  const Index some_device = device + (in_core.peak_device_bytes() - device) / 4;
  const Solution in_all = solve_within(options, some_device, host + spilled / 3, a, precision);
  CHECK(in_all.result.disk_bytes() > 0);
  CHECK(in_all.result.disk_bytes() < spilled * 2 / 3);
  CHECK(in_all.result.peak_host_bytes() > host + spilled / 6);
}

// Outside checked mode the stages really share their memory.
TEST_CASE("the plan finds sizes for any budget between the least and all", "[cpu]") {
  const Setup setup{GENERATE(Reduction::automatic, Reduction::one_stage, Reduction::two_stage),
                    GENERATE(1, 3)};
  const bool vectors = GENERATE(true, false);
  CAPTURE(setup, vectors);
  const Options options = setup.plain();
  const Index least = least_device(options, Precision::d, kTieredOrder, vectors);
  const Index all = plan(options, Precision::d, kTieredOrder, vectors).peak_device_bytes();
  CHECK(refusal(Options(options).device_memory(least - 1), Precision::d, kTieredOrder, vectors)
            .bytes_needed() == least);
  for (const Index device : {least, least + (all - least) / 16, least + (all - least) / 3}) {
    solve_within(options, device, kAmple, random_hermitian(kTieredOrder), Precision::d,
                 vectors ? Place::callback : Place::nowhere);
  }
}

TEST_CASE("the triangle leaves the device to make room for wide slabs") {
  EIG_FOR_EACH_SETUP(1, 3);
  Options options = setup.tuned({.leaf_size = 16, .slab_width = kTieredOrder, .tile = 64});
  if (GENERATE(false, true))
    options = setup.plain().set("block-width", "8").set("bandwidth", "4").set("slab-width", "157");
  const Index device = least_device(options, Precision::z);
  const Solution solution = solve_within(options, device, least_host(options, Precision::z),
                                         random_hermitian(kTieredOrder), Precision::z);
  CHECK(solution.result.disk_bytes() >= kTieredOrder * kTieredOrder * 8);
}

TEST_CASE("the full check works out of core, and keeps on disk what went to a callback", "[cpu]") {
  const Setup setup{Reduction::two_stage, GENERATE(1, 3)};
  const Options unchecked = setup.tuned(kTuning), options = Options(unchecked).check(true);
  const Index device = least_device(options, Precision::c), host = least_host(options, Precision::c);
  const Solution solution = solve_within(options, device, host, random_hermitian(kTieredOrder), Precision::c);
  CHECK(solution.result.accuracy().value().ok);
  const Estimate alone = plan(Options(unchecked).device_memory(device).host_memory(host), Precision::c);
  CHECK(solution.result.disk_bytes() == alone.disk_bytes() + kTieredOrder * kTieredOrder * 8);

  Solver solver(Options(options).device_memory(2 * device));
  verify(solve(solver, random_hermitian(kTieredOrder),
               {.precision = Precision::c, .triangle = Triangle::upper, .sink = Place::in_place}));
}

TEST_CASE("scratch files have no name, and a cancelled solve closes them", "[cpu]") {
  const test::Scratch folder;
  const std::string directory = folder / "";
  const auto open_files = [&] {
    int found = 0;
    for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code closed;
      found += std::filesystem::read_symlink(descriptor, closed).string().starts_with(directory);
    }
    return found;
  };
  Options options = Setup{Reduction::two_stage, 3}.tuned(kTuning).scratch(directory);
  options.device_memory(least_device(options, Precision::d)).host_memory(least_host(options, Precision::d));
  Solver solver(options.progress([&](const Progress& now) {
    CHECK(open_files() == 3);
    CHECK(folder.file_count() == 0);
    return now.stage() != "bulge_reflectors";
  }));
  CHECK(failure_of(solver, random_hermitian(kTieredOrder)).code() == ErrorCode::cancelled);
  CHECK(open_files() == 0);
}

TEST_CASE("too little disk space is refused before any callback", "[cpu]") {
  Options options = Setup{Reduction::two_stage, 1}.tuned(kTuning);
  options.device_memory(least_device(options, Precision::d)).host_memory(least_host(options, Precision::d));
  const Index needed = plan(options, Precision::d).disk_bytes();
  int calls = 0;
  const auto solve_with_room = [&](Index bytes) {
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit limited{static_cast<rlim_t>(bytes), before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limited);
    std::optional<Error> failure;
    try {
      Solver(options).solve(Input<double>::callback(kTieredOrder,
                                                    [&](const auto&) {
                                                      ++calls;
                                                      throw Error(ErrorCode::io, "reached");
                                                    }),
                            Output<double>::callback([](const auto&, auto) {}));
    } catch (const Error& error) {
      failure = error;
    }
    setrlimit(RLIMIT_FSIZE, &before);
    return failure.value();
  };
  const Error error = solve_with_room(needed - 1);
  CHECK(error.code() == ErrorCode::disk_space);
  CHECK(error.bytes_needed() == needed);
  CHECK(error.bytes_available() == needed - 1);
  CHECK(calls == 0);
  CHECK(solve_with_room(needed).code() == ErrorCode::io);
  CHECK(calls == 1);

  const Error missing = refusal(options.scratch("/no/such/place"), Precision::d);
  CHECK(missing.code() == ErrorCode::invalid_argument);
  CHECK_THAT(missing.what(), contains("/no/such/place"));
}

TEST_CASE("a one-stage reduction that does not fit names the budget of the two-stage one", "[cpu]") {
  const Options options = Setup{Reduction::one_stage, 1}.plain().device_memory(1);
  const Index two_stage = least_device(Setup{Reduction::two_stage, 1}.plain(), Precision::d, 4000);
  CHECK_THAT(refusal(options, Precision::d, 4000).what(), contains(std::to_string(two_stage)));
}

TEST_CASE("an output array whose pages the host could not supply is refused") {
  constexpr Index kHuge = Index{1} << 20;
  constexpr auto kBytes = static_cast<std::size_t>(kHuge * kHuge) * sizeof(float);
  void* const u =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (u == MAP_FAILED)
    return report_skip("an untouched output", "the system does not grant the address space");
  Solver solver(one_rank());
  CHECK_THROWS_WITH(solver.plan(Input<float>::callback(kHuge, [](const auto&) {}),
                                Output<float>::host(static_cast<float*>(u), kHuge, kHuge)),
                    contains("the array of eigenvectors"));
  munmap(u, kBytes);
}

}  // namespace eig::solve_test
