#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "io/hermitian.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"
#include "support/scratch.hpp"

namespace eig::test {
namespace {

using namespace io;
using namespace std::string_literals;
using Z = std::complex<double>;
using Columns = std::vector<Z>;
namespace fs = std::filesystem;

template <class T>
Columns entries(const HostArray<T>& a) {
  return {a.data(), a.data() + a.rows() * a.columns()};
}

std::shared_ptr<Room> room_of(Index memory, const Scratch& scratch) {
  return std::make_shared<Room>(Room{.memory = memory, .scratch = scratch / "."});
}

// The same in memory and through a scratch file.
Columns read_path(const fs::path& path) {
  const Scratch scratch;
  Columns found = entries(read_matrix<Z>(*open_matrix(path)));
  CHECK(entries(read_matrix<Z>(*open_matrix(path, room_of(0, scratch)))) == found);
  return found;
}
Columns read_content(const std::string& content) { return read_path(Scratch().write("a", content)); }

// The message by which a file is refused as a Hermitian matrix; empty if it is not.
template <class T = Z>
std::string refusal(const fs::path& path, ErrorCode code = ErrorCode::invalid_argument) {
  try {
    read_hermitian<T>(*open_matrix(path));
    return "";
  } catch (const Error& error) {
    CHECK(error.code() == code);
    return error.what();
  }
}

template <class T = Z>
void check_refused(const std::string& content, const std::string& cause,
                   ErrorCode code = ErrorCode::invalid_argument) {
  const std::string message = refusal<T>(Scratch().write("a", content), code);
  CAPTURE(content.substr(0, 200), cause, message);
  CHECK(message.find(cause) != std::string::npos);
}

std::string mtx(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix " + kind + "\n" + body;
}

std::string gzipped(const std::string& content) {
  const Scratch scratch;
  gzFile file = gzopen((scratch / "z").c_str(), "wb");
  REQUIRE(gzwrite(file, content.data(), static_cast<unsigned>(content.size())) == std::ssize(content));
  REQUIRE(gzclose(file) == Z_OK);
  return file_content(scratch / "z");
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
  check_refused("% a comment\n2 2 0\n", "line 1: a Matrix Market file starts with %%MatrixMarket");
  check_refused("a title\n" + mtx(general, "2 2 0\n"), "line 2: the Matrix Market banner must be the first");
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

TEST_CASE("every spelling of a table gives the same matrix") {
  for (const std::string& content : {
           "4 -1.5\n-1.5 300"s,
           gzipped("4.000000000000000000e+00 -1.5e+00\n-1.5D0 3.0e+02\n"),
           "# a header, 2 2\n\n  4\t-1.5 # first\n\n  -1.5\t300\n# a footer\n"s,
           "\xEF\xBB\xBF\x34,-1.5\r\n-1.5,300\r\n,\r\n"s,
           "4, -1.5,\r-1.5, +300,\r"s,
           "\"4\",\"-1.5\"\n\"-1.5\",\"300\"\n"s,
           "sep=;\n4;-1,5\n-1,500;300\n"s,
           "4\t-1,5\n-1,5\t3,0E+02\n"s,
           "4,\"-1,5\"\n\"-1,5\",300\n"s,
           "Stiffness of beam 7,\nx one,x two\n4,-1.5\n-1.5,300\n"s,
           ",0,1\n0,4,-1.5\n1,-1.5,300\n"s,
           "\"\",\"V1\",\"V2\"\n\"1\",4,-1.5\n\"2\",-1.5,300\n"s,
           "site,s,p\ns,4,-1.5\np,-1.5,300\n"s,
           "s p\ns 4 -1.5\np -1.5 300\n"s,
       }) {
    CAPTURE(content);
    CHECK(read_content(content) == Columns{4, -1.5, -1.5, 300});
  }
  for (const char* content :
       {" (1.0e+00+0.0e+00j)  (2.0e+00-1.0e+00j)\n (2.0e+00+1.0e+00j)  (4+-0j)\n", "1,2-i\n2+1i,4\n"}) {
    CHECK(read_content(content) == Columns{1, {2, 1}, {2, -1}, 4});
  }
  CHECK(read_content("1 2\n3 4\n5 -6e-1j\n") == Columns{1, 3, 5, 2, 4, {0, -0.6}});
  CHECK(read_content("index,eigenvalue\n7,0.5\n8,2\n") == Columns{0.5, 2});
}

TEST_CASE("a wrong or ambiguous table is refused with its cause and line") {
  check_refused("words\nalone\n", "line 2: no row of numbers");
  check_refused("1,2\n\n2\n", "line 3: the first row has 2 fields, and this one has 1");
  check_refused("1,,2\n", "line 1: field 2 is empty");
  check_refused(",2,3\n2,4,5\n3,5,6\n", "line 1: field 1 is empty");
  check_refused("l,2\n2,1\n", "line 1: field 1, 'l', is not a number");
  check_refused("1,2\n2,#N/A\n", "line 2: field 2, '#N/A', is not a number");
  check_refused("#DIV/0!,2\n2,1\n", "line 1: field 1, '#DIV/0!', is not a number");
  check_refused("1;2\n2;1,234\n", "line 2: the comma in '1,234' may mark decimals or thousands");
  check_refused("1.5;2\n2;1,25\n",
                "line 2: at '1,25' the file has numbers with a point and numbers with a comma");
  check_refused("0,1\n1,2\n2,1\n", "3 x 2, not square; if its rows or columns are numbered");
  check_refused("1 2\n3 1\n", "between (2, 1) = 3 and (1, 2) = 2");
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
      const auto room = room_of(memory, scratch);
      const StoredMatrix a(*open_matrix(scratch.write("a", content), room));
      CHECK(room->memory_taken <= memory);
      CHECK((room->disk_taken > 0) == (memory == 200'000 && content != binary));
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
  const auto room = room_of(1000, scratch);
  const StoredMatrix a(*open_matrix(
      scratch.write("a", mtx("coordinate real general", "1000 1000 3\n700 2 1\n2 700 1\n300 999 0.5\n")),
      room));
  CHECK(room->disk_taken == 0);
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
