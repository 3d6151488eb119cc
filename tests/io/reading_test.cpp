#include "io/reading.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "support/data.hpp"

namespace eig::test {
namespace {

std::string mtx(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix " + kind + "\n" + body;
}

std::string npy(const std::string& dtype, const std::string& order, const std::string& shape,
                const std::string& data, char version = 1) {
  const std::string header =
      "{'descr': '" + dtype + "', 'fortran_order': " + order + ", 'shape': " + shape + "}\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

// The tests run on little-endian machines.
template <class T>
std::string bytes(const std::vector<T>& values, bool big_endian = false) {
  std::string text(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  for (auto at = text.begin(); big_endian && at != text.end(); at += sizeof(T))
    std::reverse(at, at + sizeof(T));
  return text;
}

TEST_CASE("every spelling of a Matrix Market file gives the same matrix") {
  const std::string plain = mtx("coordinate real symmetric", "2 2 3\n1 1 4\n2 1 -1.5\n2 2 300\n");
  for (
      const std::string& content : {
          plain,
          gzipped(plain),
          gzipped(plain.substr(0, 60)) + gzipped(plain.substr(60)),
          "\xEF\xBB\xBF" + plain,
          "\n %matrixmarket MATRIX Coordinate REAL Symmetric\r\n%\r\n\r\n2 2 3\r\n1 1 4\r\n2 1 -1.5\r\n2 2 3e2"s,
          "%%MatrixMarket matrix array real symmetric\r2 2\r4\r-1.5\r300\r"s,
          mtx("coordinate real symmetric", "2 2 3\n\t1  1 +4.\n\n1 2 -.15D+01 % above\n2 2 3d2\n\n"),
          mtx("coordinate double hermitian", "2 2 5\n1 1 1\n2 2 300\n2 1 -1\n1 1 3\n2 1 -0.5\n"),
          mtx("coordinate complex general", "2 2 4\n1 1 4 0\n2 1 -1.5 0\n1 2 -1.5 1e-999\n2 2 300 0\n"),
          mtx("array real general", "%" + std::string(300'000, 'x') + "\n2 2\n4\n-1.5\n-1.5\n300\n"),
      }) {
    CAPTURE(content.substr(0, 200));
    CHECK(read_content(content) == Columns{4, -1.5, -1.5, 300});
  }
  CHECK(read_content(mtx("array real general", "1 1\n0.25-100\n")) == Columns{0.25e-100});
  CHECK(read_content(mtx("array real general", "0 0\n")).empty());
}

TEST_CASE("each symmetry fills in the other triangle in its own way") {
  CHECK(read_content(mtx("array complex hermitian", "2 2\n1 0\n2 3\n4 0\n")) ==
        Columns{1, {2, 3}, {2, -3}, 4});
  CHECK(read_content(mtx("coordinate complex hermitian", "2 2 1\n1 2 2 3\n")) ==
        Columns{0, {2, -3}, {2, 3}, 0});
  CHECK(read_content(mtx("coordinate complex symmetric", "2 2 1\n2 1 2 3\n")) ==
        Columns{0, {2, 3}, {2, 3}, 0});
  CHECK(read_content(mtx("array integer skew-symmetric", "3 3\n1\n2\n3\n")) ==
        Columns{0, 1, 2, -1, 0, 3, -2, -3, 0});
  CHECK(read_content(mtx("coordinate pattern symmetric", "2 2 1\n2 1\n")) == Columns{0, 1, 1, 0});
}

TEST_CASE("a wrong Matrix Market file is refused with its cause and line") {
  const std::string general = "coordinate real general";
  check_refused("", "empty");
  check_refused("%%MatrixMarkt matrix\n2 2 0\n",
                "line 1: a Matrix Market file must start with %%MatrixMarket");
  check_refused("a title\n" + mtx(general, "2 2 0\n"), "line 1: a Matrix Market file must start with");
  check_refused(mtx(general, "9 9 2\n1 1 5\n1 1 5\n"), "line 4: entry (1, 1) is a duplicate");
  check_refused(mtx(general, "1 1 2\n1 1 5\n1 1 5\n"), "line 4: entry (1, 1) is a duplicate");
  check_refused(mtx("coordinate reel general", ""), "line 1: the field is 'reel'");
  check_refused(mtx(general, "% only this\n"), "ends before the line of sizes");
  check_refused(mtx(general, "2 3 0\n"), "2 x 3, not square");
  check_refused(mtx(general, "-2 2 0\n"), "line 2: the number of rows -2 is negative");
  check_refused(mtx(general, "2 2 1\r\n%\r\n3 1 1\r\n"), "line 4: the row 3 is outside 1 to 2");
  check_refused(mtx(general, "2 2 1\n1 0 1\n"), "line 3: the column 0");
  check_refused(mtx(general, "2 2 1\n1 1 1,5\n"), "line 3: '1,5' is not a number");
  check_refused(mtx(general, "2 2 1\n1 1 1e310\n"), "too large for double");
  check_refused(mtx(general, "2 2 1\n1 1 1 2\n"), "has 3 numbers, and this line has 4");
  check_refused(mtx(general, "2 2 2\n1 1 1.000000000\n"), "ends after 1 of 2 entries");
  check_refused(mtx(general, "2 2 1\n1 1 1\n2 2 1\n"), "line 4: there are more entries");
  check_refused(mtx("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n"),
                "line 4: the header says that one triangle is stored, but here the other begins, and both "
                "(2, 1) and (1, 2)");
  check_refused<double>(mtx("array complex general", "1 1\n1 0\n"), "the entries are complex");
  check_refused<float>(mtx("array real general", "1 1\n1e39\n"), "outside the range of single");
  check_refused<float>(mtx("array real general", "1 1\n1e-60\n"), "outside the range of single");
}

TEST_CASE("a header that claims too much is refused before the matrix is allocated") {
  const std::string truncated = mtx("coordinate real symmetric", "469460 469460 1300000000\n1 1 1\n");
  check_refused(truncated, "truncated: the header gives 1300000000 entries of a 469460 x 469460");
  check_refused(gzipped(truncated), "truncated");
  check_refused(mtx("array real general", "9000000000 9000000000\n1\n"), "no machine can hold");
  check_refused(npy("<f8", "True", "(9000000000, 9000000000)", "12345678"), "truncated");
  check_refused(mtx("coordinate real symmetric", "90000000 90000000 0\n"), "not enough memory",
                ErrorCode::host_memory);
}

TEST_CASE("the limits on a line and on a header are the stated ones") {
  const std::size_t longest = (1 << 24) - 1;
  CHECK(read_content(std::string(longest, '#') + "\r\n7") == Columns{7});
  check_refused("7\n" + std::string(longest + 1, '#'), "line 2: a line must be shorter than 16.00 MiB");
  check_refused("\x93NUMPY\2\0\1\0\x10\0"s, "the limit is 1048576");
}

TEST_CASE("a file in another format is refused with the name of that format") {
  check_refused("\xFF\xFE\x31\0"s, "UTF-16");
  check_refused("PK\3\4", "zip archive");
  check_refused("\1\0\0\0"s, "zero byte");
}

// A Hermitian matrix of several tiles, with something in every entry.
constexpr Index kLarge = 300;
Z large_entry(Index i, Index j) { return {static_cast<double>(i * j + 1), static_cast<double>(i - j)}; }

// Its entries in a scattered order and on either side, each in two parts far apart.
std::string large_coordinates() {
  std::string lines;
  for (const double share : {0.25, 0.75}) {
    for (Index k = 0; k < kLarge * kLarge; ++k) {
      const Index place = k * 7919 % (kLarge * kLarge), i = place % kLarge, j = place / kLarge;
      const Z x = share * large_entry(i, j);
      if ((i + j) % 2 == 0 ? i < j : i > j) continue;
      lines += impl::concatenate(i + 1, ' ', j + 1, ' ', std::to_string(x.real()), ' ', x.imag(), '\n');
    }
  }
  return mtx("coordinate complex hermitian", "300 300 90300\n" + lines);
}

TEST_CASE("any block of a large file is read within any room") {
  Columns by_rows;
  std::string table, array = mtx("array complex hermitian", "300 300\n");
  for (Index i = 0; i < kLarge; ++i) {
    for (Index j = 0; j < kLarge; ++j) {
      const Z x = by_rows.emplace_back(large_entry(i, j));
      table += impl::concatenate(x.real(), '+', x.imag(), j + 1 < kLarge ? "j," : "j\n");
      if (j >= i) array += impl::concatenate(x.real(), ' ', -x.imag(), '\n');
    }
  }
  const std::string binary = npy("<c16", "False", "(300, 300)", bytes(by_rows));
  const Scratch scratch;
  for (const std::string& content : {binary, gzipped(binary), table, array, large_coordinates()}) {
    for (const Index memory : {200'000, 10'000'000}) {
      CAPTURE(content.substr(0, 60), memory);
      const auto file_budget = budget_of(memory, scratch);
      const StoredMatrix a(*open_matrix(scratch.write("a", content), file_budget));
      CHECK(file_budget->memory_taken <= memory);
      CHECK((file_budget->disk_taken > 0) == (memory == 200'000 && content != binary));
      CHECK(scratch.file_count() == 1);
      require_hermitian(a, Precision::z, std::nullopt);
      for (const StoredMatrix& form : {a, a.by_columns()}) {
        const HostArray<std::complex<float>> block({200, 170, 203}, "a block");
        form.read(Block<std::complex<float>>{block.data(), 90, 120, 200, 170, 203});
        Index wrong = 0;
        for (Index k = 0; k < Index{200} * 170; ++k)
          wrong += Z(block(k % 200, k / 200)) != large_entry(90 + k % 200, 120 + k / 200);
        CHECK(wrong == 0);
      }
    }
  }
}

TEST_CASE("a sparse file stays sparse, and one wrong entry is found in any tile") {
  const Scratch scratch;
  const auto file_budget = budget_of(1000, scratch);
  const StoredMatrix a(*open_matrix(
      scratch.write("a", mtx("coordinate real general", "1000 1000 3\n700 2 1\n2 700 1\n300 999 0.5\n")),
      file_budget));
  CHECK(file_budget->disk_taken == 0);
  require_hermitian(a, Precision::d, Triangle::upper);
  try {
    require_hermitian(a, Precision::d, std::nullopt);
    FAIL("the matrix was accepted");
  } catch (const Error& error) {
    CHECK(std::string(error.what()).find("(999, 300) = 0 and (300, 999) = 0.5") != std::string::npos);
  }
}

TEST_CASE("a file that is cut short while in use is an error") {
  const Scratch scratch;
  const StoredMatrix a(*open_matrix(scratch.write("a", npy("<f8", "True", "(1, 1)", "12345678"))));
  fs::resize_file(scratch / "a", 20);
  CHECK_THROWS_WITH(require_hermitian(a, Precision::d, std::nullopt),
                    "cannot read '" + (scratch / "a").string() + "': it was cut short while in use");
}

TEST_CASE("a change to an input is noticed, however it is made") {
  const Scratch scratch;
  const fs::path path = scratch / "a", moved = scratch / "moved";
  const auto is_noticed = [&](const std::function<void()>& change) {
    scratch.write("a", "1 2\n2 1\n");
    const auto file_budget = std::make_shared<FileBudget>();
    const auto file = open_matrix(path, file_budget);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // The clock of files is coarse.
    change();
    try {
      file_budget->require_inputs_unchanged();
      return false;
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::io);
      return std::string(error.what()).starts_with(path.string() + ": the file changed");
    }
  };
  CHECK(is_noticed([&] { scratch.write("a", "1 3\n3 1\n"); }));
  CHECK(is_noticed([&] { fs::resize_file(path, 4); }));
  CHECK(is_noticed([&] { fs::rename(scratch.write("new", "1 3\n3 1\n"), path); }));
  CHECK(is_noticed([&] {
    const fs::file_time_type time = fs::last_write_time(path);
    fs::last_write_time(scratch.write("a", "1 3\n3 1\n"), time);
  }));
  CHECK(is_noticed([&] {
    fs::rename(path, moved);
    scratch.write("moved", "1 3\n3 1\n");
  }));

  CHECK_FALSE(is_noticed([&] { file_content(path); }));
  CHECK_FALSE(is_noticed([&] { fs::permissions(path, fs::perms::owner_all); }));
  CHECK_FALSE(is_noticed([&] { fs::create_hard_link(path, scratch / "link"); }));
  CHECK_FALSE(is_noticed([&] { fs::rename(path, moved); }));
  CHECK_FALSE(is_noticed([&] { fs::remove(path); }));
}

TEST_CASE("a damaged gzip stream is refused") {
  for (const std::string& content :
       {mtx("array real general", "1 1\n7\n"), npy("<f8", "True", "(1, 1)", "12345678")}) {
    std::string packed = gzipped(content);
    check_refused(packed.substr(0, packed.size() - 4), "gzip stream is truncated");
    packed[packed.size() - 6] ^= 1;
    check_refused(packed, "gzip stream is corrupt");
  }
}

TEST_CASE("both triangles must agree to rounding, unless one is chosen") {
  const Scratch scratch;
  CHECK(refusal(scratch.write("near", mtx("array real general", "2 2\n1\n0.5\n0.5000000000000002\n1\n")))
            .empty());
  const std::string unequal = mtx("array real general", "3 3\n1\n0\n5\n0.1\n1\n0\n7\n0\n1\n");
  check_refused(unequal, "the largest asymmetry is 2, between (3, 1)");
  check_refused(unequal, "-L or -U");
  check_refused(mtx("array real general", "2 2\n1e-200\n1e-210\n0\n1e-200\n"), "not symmetric");
  check_refused(mtx("array complex hermitian", "1 1\n1 1\n"), "not Hermitian");
  const std::string nan_above = mtx("array real general", "2 2\n1\n2\nnan\n3\n");
  check_refused(nan_above, "entry (1, 2)", ErrorCode::not_finite);
  for (const std::string& content : {nan_above, "1 nan\n2 3\n"s}) {
    const fs::path path = scratch.write("nan", content);
    CHECK(read_hermitian<double>(*open_matrix(path), Triangle::lower)(1, 0) == 2);
    CHECK_THROWS_AS(read_hermitian<double>(*open_matrix(path), Triangle::upper), Error);
  }
}

TEST_CASE("a large entry hides no asymmetry in other rows, in any format") {
  const std::string cause = "too large for its own row and column, between (3, 2) = 0 and (2, 3) = 0.25";
  check_refused("1e16 1 0.5\n0 3 0.25\n0 0 2\n", cause);
  check_refused(mtx("array real general", "3 3\n1e16\n0\n0\n1\n3\n0\n0.5\n0.25\n2\n"), cause);
  check_refused(mtx("coordinate real general", "3 3 4\n1 1 1e16\n2 2 3\n2 3 0.25\n3 3 2\n"), cause);
  check_refused(npy("<f8", "False", "(3, 3)", bytes<double>({1e16, 1, 0.5, 0, 3, 0.25, 0, 0, 2})), cause);
  check_refused(npy("<f4", "True", "(3, 3)", bytes<float>({1e8, 0, 0, 1, 3, 0, 0.5, 0.25, 2})), cause);
  check_refused("1e16 1\n0 3\n", "between (2, 1) = 0 and (1, 2) = 1");
  check_refused("1e16 1e8 1e8\n1e8 3 0.25\n1e8 0 2\n", cause);
  check_refused("1 0 0\n0 3e-200 1e-200\n0 2e-200 3e-200\n", "between (3, 2) = 2e-200");
  check_refused("1e16 0 0\n0 2 1j\n0 1j 2\n", "not Hermitian");
  check_refused("1e16 0\n0 2+1j\n", "between (2, 2)");

  const Scratch scratch;
  const StoredMatrix far(*open_matrix(
      scratch.write("a",
                    mtx("coordinate real general", "999 999 4\n5 5 1e20\n700 2 1\n2 700 1\n300 999 1\n")),
      budget_of(1000, scratch)));
  CHECK_THROWS_WITH(
      require_hermitian(far, Precision::d, std::nullopt),
      (scratch / "a").string() +
          ": the matrix is not symmetric: an asymmetry is too large for its own row and column, between "
          "(999, 300) = 0 and (300, 999) = 1, counted from 1; give -L or -U to read only the lower or "
          "the upper triangle");
}

// Computes X^T A X in the precision T, for square matrices in Fortran order.
template <class T>
std::vector<T> congruence(const std::vector<T>& x, const std::vector<T>& a, std::size_t n) {
  std::vector<T> ax(n * n), product(n * n);
  for (std::size_t k = 0; k < n * n * n; ++k)
    ax[k / n] += a[k / n % n + k % n * n] * x[k % n + k / n / n * n];
  for (std::size_t k = 0; k < n * n * n; ++k)
    product[k / n] += x[k % n + k / n % n * n] * ax[k % n + k / n / n * n];
  return product;
}

TEMPLATE_TEST_CASE("products that were computed in floating point are Hermitian to rounding", "", float,
                   double) {
  using T = TestType;
  constexpr std::size_t n = 60;
  constexpr double kDecades = std::is_same_v<T, float> ? 2 : 6;
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  // Q is the orthogonal sine transform, which is its own inverse.
  std::vector<T> q(n * n), graded(n * n), spectrum(n * n), indefinite(n * n), blocks(n * n), bipartite(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    const double place = static_cast<double>(j) / n;
    spectrum[j + j * n] = static_cast<T>((j % 2 == 0 ? 1 : -1) * std::pow(10, -kDecades * place));
    for (std::size_t i = 0; i < n; ++i) {
      q[i + j * n] = static_cast<T>(std::sqrt(2.0 / (n + 1)) *
                                    std::sin(M_PI * static_cast<double>((i + 1) * (j + 1)) / (n + 1)));
      graded[i + j * n] = static_cast<T>(normal(random) * std::pow(10, 2 * kDecades * place));
      if (i <= j) indefinite[i + j * n] = indefinite[j + i * n] = static_cast<T>(normal(random));
      if (i <= j && (i + j) % 2 == 1) bipartite[i + j * n] = bipartite[j + i * n] = indefinite[i + j * n];
      if ((i + j) % 2 == 0) blocks[i + j * n] = static_cast<T>(normal(random));
    }
  }
  std::vector<T> dense = congruence(q, spectrum, n);
  const std::vector<T> rounded = dense;
  for (std::size_t k = 0; k < n * n; ++k) dense[k] = rounded[std::max(k, k / n + k % n * n)];
  for (const std::vector<T>& a : {rounded, congruence(q, dense, n), congruence(graded, indefinite, n),
                                  congruence(blocks, bipartite, n)}) {
    std::size_t unequal = 0;
    for (std::size_t k = 0; k < n * n; ++k) unequal += a[k] != a[k / n + k % n * n];
    CHECK(unequal > n);
    const std::string type = std::is_same_v<T, float> ? "<f4" : "<f8";
    CHECK(refusal(Scratch().write("a", npy(type, "True", "(60, 60)", bytes(a)))).empty());
  }
}

TEST_CASE("the public matrices are Hermitian to rounding") {
  for (const char* folder : {"mtx", "dft/elsi", "dft/hydrogen"}) {
    const std::optional<fs::path> data = find_data(folder);
    if (!data) continue;
    int matrices = 0;
    for (const fs::path& path : fs::directory_iterator(*data)) {
      if (path.extension() != ".mtx" && path.extension() != ".gz") continue;
      CAPTURE(path.string());
      CHECK_NOTHROW(require_hermitian(StoredMatrix(*open_matrix(path)), Precision::z, std::nullopt));
      ++matrices;
    }
    CHECK(matrices >= 3);
  }
}

TEST_CASE("every type, byte order and version of .npy gives the same matrix") {
  const Columns expected{1, -2, 3, 4};
  const auto read = [](const std::string& dtype, const std::string& data, char version = 1) {
    return read_content(npy(dtype, "True", "(2, 2)", data, version));
  };
  for (const bool big : {false, true}) {
    const std::string order = big ? ">" : "<";
    CHECK(read(order + "f2", bytes<std::uint16_t>({0x3C00, 0xC000, 0x4200, 0x4400}, big)) == expected);
    CHECK(read(order + "f4", bytes<float>({1, -2, 3, 4}, big), 2) == expected);
    CHECK(read(order + "f8", bytes<double>({1, -2, 3, 4}, big), 3) == expected);
    CHECK(read(order + "i2", bytes<std::int16_t>({1, -2, 3, 4}, big)) == expected);
    CHECK(read(order + "i8", bytes<std::int64_t>({1, -2, 3, 4}, big)) == expected);
    CHECK(read(order + "u4", bytes<std::uint32_t>({1, 4'000'000'000, 3, 4}, big)) == Columns{1, 4e9, 3, 4});
    CHECK(read(order + "c8", bytes<float>({1, 0, 2, 5, 2, -5, 4, 0}, big)) == Columns{1, {2, 5}, {2, -5}, 4});
  }
  CHECK(read("|i1", bytes<std::int8_t>({1, -2, 3, 4})) == expected);
}

TEST_CASE("C order is transposed and not conjugated") {
  const Index rows = 37, columns = 5;
  Columns by_rows, by_columns(rows * columns);
  for (Index k = 0; k < rows * columns; ++k) {
    by_rows.emplace_back(static_cast<double>(k), 1);
    by_columns[static_cast<std::size_t>(k / columns + k % columns * rows)] = by_rows.back();
  }
  CHECK(read_content(gzipped(npy("<c16", "False", "(37L, 5L)", bytes(by_rows)))) == by_columns);
}

TEST_CASE("a wrong .npy file is refused with its cause") {
  check_refused("\x93NUMPY\x01", "truncated within its .npy header");
  check_refused(npy("<f8", "True", "(1, 1)", "12345678", 4), "version 4");
  check_refused(npy("|O", "True", "(1, 1)", "12345678"), "the dtype '|O'");
  check_refused(npy("<f8", "Maybe", "(1, 1)", "12345678"), "malformed");
  check_refused(npy("<f8", "True", "(1, -1)", "12345678"), "malformed");
  check_refused(npy("<f8", "True", "(1, 1, 1)", "12345678"), "3 dimensions");
  check_refused(gzipped(npy("<f8", "True", "(2, 2)", "12345678")), "ends after 1 of 4 entries");
}

TEST_CASE("other projects' fixtures are read or refused as they intend") {
  const std::optional<fs::path> data = find_data("mtx_formats/fmm");
  if (!data) return;
  int pairs = 0, refused = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(*data)) {
    CAPTURE(path.string());
    const fs::path expanded = path.parent_path() / (path.stem().string() + "_general.mtx");
    if (fs::exists(expanded)) {
      CHECK(read_path(path) == read_path(expanded));
      ++pairs;
    } else if (path.parent_path().filename() == "invalid") {
      CHECK_THROWS_AS(read_path(path), Error);
      ++refused;
    } else if (path.parent_path().filename() == "permissive") {
      CHECK_FALSE(read_path(path).empty());
    }
  }
  CHECK(pairs >= 8);
  CHECK(refused >= 30);
}

TEST_CASE("other projects' .npy files are read") {
  const std::optional<fs::path> data = find_data("mtx_formats/npy");
  if (!data) return;
  for (const std::string type : {"float32", "float64", "int32", "int64"}) {
    CHECK(read_path(*data / ("npyio/data_" + type + "_2x3_corder.npy")) == Columns{0, 3, 1, 4, 2, 5});
    CHECK(read_path(*data / ("npyio/data_" + type + "_1x1_forder.npy")) == Columns{42});
  }
  CHECK(refusal(*data / "npyz/structured.npy").find("structured") != std::string::npos);
}

}  // namespace
}  // namespace eig::test
