// The flags of MAGMA's testing_dsyevd, and ours.
#include "common/flags.hpp"

#include <charconv>

#include "common/launch.hpp"
#include "core/error.hpp"
#include "job.hpp"
#include "lapack.hpp"

namespace eig::bench {

using impl::fail;

namespace {

constexpr Index kUsualSize = 2000;
constexpr Index kMostSizes = 1'000'000;
constexpr int kMostSimulatedRanks = 4096;
constexpr Index kLargestSize = Index{1} << 40;

// Appends the sizes of "N" or "start:end:step". The end is included, and the step may be negative.
void add_sizes(const std::string& text, std::vector<Index>& sizes) {
  const auto refuse = [&](const char* why) {
    fail(ErrorCode::invalid_argument, "bad size '", text, "': ", why);
  };
  std::vector<Index> numbers;
  for (const char *next = text.data(), *end = next + text.size();; ++next) {
    const auto parsed = std::from_chars(next, end, numbers.emplace_back());
    next = parsed.ptr;
    if (parsed.ec != std::errc() || (next != end && *next != ':')) refuse("give N or start:end:step");
    if (numbers.back() < -kLargestSize || numbers.back() > kLargestSize) refuse("it is too large");
    if (next == end) break;
  }
  if (numbers.size() == 1) numbers = {numbers[0], numbers[0], 1};
  if (numbers.size() != 3) refuse("give N or start:end:step");
  const Index first = numbers[0], last = numbers[1], step = numbers[2];
  if (first < 0 || last < 0) refuse("a size cannot be negative");
  if (first != last && (step == 0 || (step > 0) != (last > first)))
    refuse("the step does not lead to the end");
  const Index count = first == last ? 1 : (last - first) / step + 1;
  if (count > kMostSizes) refuse("the range has more than a million sizes");
  for (Index k = 0; k < count; ++k) sizes.push_back(first + k * step);
}

void check_condition(const Recipe& recipe, const char* flag) {
  if (recipe.condition && !(*recipe.condition >= 1 && std::isfinite(*recipe.condition))) {
    fail(ErrorCode::invalid_argument, flag, " must be finite and at least 1, not ", *recipe.condition);
  }
}

void complete(Job& job, const std::vector<std::string>& sizes) {
  for (const std::string& text : sizes) add_sizes(text, job.sizes);
  if (sizes.empty()) job.sizes = {kUsualSize};
  job.recipe.set_name(job.matrix);
  check_condition(job.recipe, "--cond");
  job.metric_recipe.set_name(job.metric);
  job.metric_recipe.seed = job.recipe.seed + 1;
  check_condition(job.metric_recipe, "--metric-cond");
  for (const Index n : job.sizes) {
    if (job.lda != 0 && job.lda < n)
      fail(ErrorCode::invalid_argument, "--lda ", job.lda, " is less than N = ", n);
    if (job.lapack) require_lapack_size(n, job.vectors);
  }
  // For MAGMA, -P forces the multi-GPU routine. We have only one routine.
  if (const auto count = job.settings.given.find("ngpu");
      count != job.settings.given.end() && count->second.starts_with('-')) {
    count->second.erase(0, 1);
  }
  // The full check would need a copy of the vectors.
  if ((job.streamed || job.density_matrix) && !job.settings.find("check"))
    job.settings.given["check"] = "off";
  static_cast<void>(job.settings.options());  // A bad option stops the program before it prints anything.
  if (program::launched() &&
      (job.resident || job.compare || job.lapack || job.lda != 0 || job.simulated_ranks)) {
    fail(ErrorCode::invalid_argument,
         "--resident, --compare, --lapack, --lda and --simulate-ranks are for one process");
  }
  if (job.resident && job.settings.find("backend") == "cpu") {
    fail(ErrorCode::invalid_argument,
         "--resident puts the matrix on a GPU, so it cannot go with --backend cpu");
  }
}

}  // namespace

std::optional<program::Status> read_flags(int argc, const char* const* argv, Job& job) {
  CLI::App app("Times and checks libeigmg on generated matrices. See docs/reference/benchmark.md.", kProgram);
  std::vector<std::string> sizes;
  std::string jobz = "V", peer, magma_driver;
  const CLI::Range positive(Index{1}, std::numeric_limits<Index>::max(), "POSITIVE");
  app.add_option("-N,-n,--range", sizes, "A size or a range of sizes; may be repeated (2000)")
      ->type_name("N|START:END:STEP")
      ->allow_extra_args(false);
  app.add_option("-J", jobz, "-JV for eigenvectors (the default), -JN for eigenvalues alone")
      ->check(CLI::IsMember({"V", "N"}));
  app.add_option("--niter", job.iterations, "Solves of each size (1)")->check(positive);
  app.add_option("--matrix", job.matrix, "rands (the default), rand, randn, heev_arith, poev_geo, ...");
  app.add_option_function<double>(
      "--cond", [&job](double condition) { job.recipe.condition = condition; },
      "Condition number of a prescribed spectrum (1 / sqrt(epsilon))");
  app.add_option("--seed", job.recipe.seed, "Seed of the matrix (1)");
  CLI::Option* const itype = app.add_option_function<int>(
      "--itype", [&job](int type) { job.form = static_cast<Form>(type); },
      "Solve A x = w B x (1), A B x = w x (2) or B A x = w x (3)");
  itype->check(CLI::Range(1, 3));
  app.add_option("--metric", job.metric, "B, named as for --matrix (poev_arith)")->needs(itype);
  app.add_option_function<double>(
         "--metric-cond", [&job](double condition) { job.metric_recipe.condition = condition; },
         "Condition number of B (100)")
      ->needs(itype);
  app.add_option("--lda", job.lda, "Leading dimension of the array")->check(positive);
  app.add_flag("-l,--lapack,!--nolapack", job.lapack, "Also solve with LAPACK on the CPU");
  app.add_flag("--resident", job.resident, "Keep the matrix and the result on the GPU");
  app.add_option("--compare", peer, "Also time cuSOLVER")->check(CLI::IsMember({"cusolver"}));
  app.add_flag("--warmup,!--nowarmup", job.warm_up, "Leave one-time start-up out of the times (the default)");
  app.add_option_function<int>(
         "--simulate-ranks", [&job](int ranks) { job.simulated_ranks = ranks; },
         "Time one rank of P, with waits in place of its collectives; there is no result")
      ->type_name("P")
      ->check(CLI::Range(1, kMostSimulatedRanks))
      ->excludes("--itype", "--matrix", "--lapack", "--resident", "--compare", "--lda");
  app.add_flag("--streamed", job.streamed,
               "Hold neither the matrix nor the vectors; the full check is then off by default")
      ->excludes("--resident", "--compare", "--lda", "--simulate-ranks");
  app.add_flag("--density-matrix", job.density_matrix, "Make U U^H over the selected vectors, in place of U")
      ->excludes("-J", "--compare", "--simulate-ranks");
  app.add_option("--version", magma_driver, "MAGMA's choice of driver; ignored")->type_name("K");
  program::add_solve_flags(app, job.settings);
  program::add_option_group(app, job.settings, "Model");
  if (const std::optional<program::Status> status = program::parse(app, argc, argv)) return status;

  job.vectors = jobz == "V";
  job.compare = !peer.empty();
  if (const auto failure = program::attempt(kProgram, [&] { complete(job, sizes); })) return failure->status;
  return std::nullopt;
}

}  // namespace eig::bench
