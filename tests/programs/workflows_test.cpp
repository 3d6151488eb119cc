// eigmg with subsets from one end, a dependent basis, and a density matrix.
#include <iterator>

#include "programs/run.hpp"

namespace eig::test {
namespace {

void require_entries(const std::filesystem::path& path, const std::vector<double>& exact) {
  std::ifstream file(path);
  const std::vector<double> found{std::istream_iterator<double>(file), {}};
  REQUIRE(found.size() == exact.size());
  for (std::size_t k = 0; k < found.size(); ++k) CHECK(std::abs(found[k] - exact[k]) < 1e-14);
}

TEST_CASE("eigmg says when a subset splits a level, and sums a density matrix") {
  const Scratch folder;
  folder.write("A.txt", "2 -1 -1\n-1 2 -1\n-1 -1 2\n");  // Its eigenvalues are 0, 3 and 3.
  CHECK(contains(succeeds("eigmg solve A.txt --smallest 2", folder).out, "splits a degenerate level"));
  const nlohmann::json report =
      succeeds("eigmg solve A.txt --largest 2 --block-width 1 --density-matrix P.txt --json", folder)
          .object();
  CHECK(report.at("splits_level") == false);
  CHECK(std::abs(report.at("value_below").get<double>()) < 1e-14);
  CHECK(report.at("value_above").is_null());
  const double third = 1.0 / 3;
  require_entries(folder / "P.txt",
                  {2 * third, -third, -third, -third, 2 * third, -third, -third, -third, 2 * third});
  fails("eigmg solve A.txt --smallest 1 --irange 1,2", 2, "excludes", folder);
}

TEST_CASE("eigmg drops a dependent direction, and checks what is left") {
  const Scratch folder;
  folder.write("A.txt", "1 1 0\n1 1 0\n0 0 6\n");
  folder.write("B.txt", "1 1 0\n1 1 0\n0 0 2\n");
  fails("eigmg solve A.txt --metric B.txt", 2, "--metric-threshold", folder);
  const std::string metric = " --metric B.txt --metric-threshold 1e-7";
  const nlohmann::json report =
      succeeds("eigmg solve A.txt --values w.txt --vectors U.npy --density-matrix P.txt --json" + metric,
               folder)
          .object();
  CHECK(report.at("dropped") == 1);
  CHECK(report.at("worst_pair") < 1e-14);
  require_entries(folder / "w.txt", {1, 3});
  require_entries(folder / "P.txt", {0.25, 0.25, 0, 0.25, 0.25, 0, 0, 0, 0.5});
  succeeds("eigmg check A.txt w.txt U.npy" + metric, folder);
  fails("eigmg solve A.txt --metric-threshold 1e-7", 2, "--metric", folder);
}

}  // namespace
}  // namespace eig::test
