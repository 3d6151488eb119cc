// eigmg with binary files that have no header: raw arrays, and relationship matrices.
#include <complex>
#include <iterator>

#include "programs/run.hpp"

namespace eig::test {
namespace {

template <class T>
std::string as_bytes(const std::vector<T>& entries) {
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(T)};
}

std::vector<double> numbers_in(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istream_iterator<double>(file), {}};
}

TEST_CASE("a relationship matrix from PLINK gives PLINK's own leading eigenvalues", "[cpu]") {
  const std::string plink = GENERATE("plink1.9", "plink2");
  if (run("command -v " + plink).status != 0) {
    std::printf("SKIPPED: relationship matrices from %s, because it is not installed\n", plink.c_str());
    return;
  }
  const Scratch folder;
  const std::string program = plink + " --silent --threads 1 --memory 640 --out x ";
  const std::string from_genotypes = program + "--bfile g ";
  succeeds(plink + " --silent --threads 1 --memory 640 --out g --dummy 150 2000 --seed 1 --make-bed", folder);
  succeeds(from_genotypes + "--pca 10 2>&1", folder);
  const std::vector<double> expected = numbers_in(folder / "x.eigenval");
  REQUIRE(expected.size() == 10);

  std::vector<std::string> forms{"--make-grm-bin"};
  for (const std::string shape : {"square", "square0", "triangle"}) {
    for (const char* type : {" bin", " bin4"}) forms.push_back("--make-rel " + shape + type);
  }
  for (const std::string& form : forms) {
    CAPTURE(plink, form);
    succeeds(from_genotypes + form, folder);
    const std::string file = form == forms[0] ? "x.grm.bin" : "x.rel.bin";
    succeeds("eigmg solve " + file + " --irange 141,150 --check --values w.txt", folder);
    const std::vector<double> found = numbers_in(folder / "w.txt");
    REQUIRE(found.size() == 10);
    // PLINK prints six digits.
    for (std::size_t k = 0; k < 10; ++k) CHECK(std::abs(found[9 - k] - expected[k]) < 1e-5);
  }
}

TEST_CASE("the .id file settles the shape of a relationship matrix, and shows a truncation", "[cpu]") {
  const Scratch folder;
  // 36 entries are a square of order 6, or a triangle of order 8.
  folder.write("x.rel.bin", as_bytes(std::vector<float>(36, 1)));
  fails("eigmg solve x.rel.bin", 2, "of 8 or of 6 samples; put x.rel.id beside it", folder);
  CHECK(succeeds("eigmg solve x.rel.bin --size 8 --json", folder).object().at("n") == 8);
  folder.write("x.rel.id", "#FID\tIID\r\na a\r\nb b\r\nc c\r\nd d\r\ne e\r\nf f\r\n\r\n");
  CHECK(succeeds("eigmg solve x.rel.bin --json", folder).object().at("n") == 6);

  folder.write("x.grm.bin", as_bytes<float>({2, 1, 2, 0, 0, 5}));
  for (const std::string input : {"x.grm.bin", "x.grm.bin -L", "x.grm.bin -U", "x.grm.bin.gz"}) {
    succeeds("gzip -kf x.grm.bin; eigmg solve " + input + " --precision d --values w.txt", folder);
    const std::vector<double> w = numbers_in(folder / "w.txt");
    CHECK(std::abs(w.at(0) - 1) + std::abs(w.at(1) - 3) + std::abs(w.at(2) - 5) < 1e-14);
  }
  folder.write("x.grm.id", "a a\nb b\nc c\nd d\n");
  fails("eigmg solve x.grm.bin", 2, "for the 4 samples of x.grm.id; it may be truncated", folder);
}

TEST_CASE("--raw reads a square array by rows or by columns", "[cpu]") {
  using Z = std::complex<double>;
  const Scratch folder;
  folder.write("a", as_bytes<Z>({2, {0, 1}, {0, -1}, 2}));
  folder.write("rows.txt", "2 1j\n-1j 2\n");
  folder.write("columns.txt", "2 -1j\n1j 2\n");
  const std::string outputs = " --values w.npy --vectors u.npy";
  succeeds("gzip <a | eigmg solve - --raw complex128" + outputs, folder);
  succeeds("eigmg check rows.txt w.npy u.npy && eigmg check a w.npy u.npy --raw complex128", folder);
  succeeds("eigmg solve a --raw complex128 --raw-order columns" + outputs, folder);
  succeeds("eigmg check columns.txt w.npy u.npy", folder);
  fails("eigmg solve a --raw float64", 2, "64 bytes are no square array of float64", folder);
  fails("eigmg solve a --raw double", 2, "float64", folder);

  // The first two bytes of this number are gzip's.
  folder.write("b", as_bytes<std::int32_t>({0x8B1F}));
  CHECK(contains(succeeds("eigmg solve b --raw int32", folder).out, "\n35615\n"));
}

TEST_CASE("a binary file that is not known points to --raw", "[cpu]") {
  const Scratch folder;
  folder.write("zeros", as_bytes<double>({1, 0, 0, 1}));
  folder.write("no-zeros", as_bytes<double>({0.1, 0.3, 0.3, 0.1}));
  fails("eigmg solve zeros", 2, "--raw float64", folder);
  fails("eigmg solve no-zeros", 2, "--raw float64", folder);
  CHECK_FALSE(contains(fails("printf '1 2\\nx 4 5' | eigmg solve -", 2, "line").err, "--raw"));
  fails("eigmg solve zeros:/a", 2, "not an HDF5 file", folder);
  // A name with a colon still means its own file.
  folder.write("run:/a.h5:1", "7\n");
  succeeds("eigmg solve run:/a.h5:1 --values run:/w.txt", folder);
  CHECK(file_content(folder / "run:/w.txt") == "7\n");
}

}  // namespace
}  // namespace eig::test
