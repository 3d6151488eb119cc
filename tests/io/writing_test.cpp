#include <sys/mman.h>
#include <unistd.h>

#include "io/npy.hpp"
#include "io/output_file.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace eig::test {
namespace {

using namespace io;
namespace fs = std::filesystem;

TEST_CASE("what is written as .npy is read back") {
  const Scratch scratch;
  const std::vector<std::complex<float>> values{{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 10}, {11, 12}};
  OutputFile output(scratch / "u.npy");
  output.reserve(1000);
  output.file().write(kNpyHeaderBytes, values.data(), 48);
  output.append(npy_header(Precision::c, 3, 2));
  output.flush(kNpyHeaderBytes + 48);
  output.commit();

  const std::string content = file_content(scratch / "u.npy");
  CHECK(content.size() == 128 + 6 * 8);
  CHECK(content.find("{'descr': '<c8', 'fortran_order': True, 'shape': (3, 2), }") == 10);
  const auto file = open_matrix(scratch / "u.npy");
  CHECK(file->precision == Precision::c);
  const auto u = read_matrix<std::complex<float>>(*file);
  CHECK(std::vector(u.data(), u.data() + u.rows() * u.columns()) == values);
}

TEST_CASE("an output replaces the old file only when it is committed") {
  const Scratch scratch;
  const fs::path path = scratch.write("w", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("w", scratch / "link");
  const auto draft = GENERATE(OutputFile::Draft::nameless, OutputFile::Draft::named);
  for (const bool committed : {false, true}) {
    {
      OutputFile output(scratch / "link", draft);
      output.append("new");
      output.flush();
      CHECK(file_content(path) == "old");
      if (committed) output.commit();
    }
    CHECK(file_content(path) == (committed ? "new" : "old"));
    CHECK(scratch.file_count() == 2);
  }
  CHECK(fs::is_symlink(scratch / "link"));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a signal handler can remove the drafts that have names") {
  const Scratch scratch;
  const OutputFile first(scratch / "w", OutputFile::Draft::named),
      second(scratch / "u", OutputFile::Draft::named);
  CHECK(scratch.file_count() == 2);
  OutputFile::remove_named_drafts();
  CHECK(scratch.file_count() == 0);
}

TEST_CASE("an output that cannot be written is refused at once") {
  const Scratch scratch;
  const fs::path file = scratch.write("file", "");
  for (const fs::path& path :
       {scratch / "absent/w.npy", scratch / ".", scratch / "new/", file / "w.npy", fs::path()}) {
    CAPTURE(path.string());
    CHECK_THROWS_AS(OutputFile(path), Error);
  }
  CHECK_THROWS_AS(OutputFile(scratch / "w.npy").reserve(Index{1} << 62), Error);
}

TEST_CASE("an output knows a file under any of its names") {
  const Scratch scratch;
  const fs::path input = scratch.write("a", "1");
  fs::create_hard_link(input, scratch / "hard");
  fs::create_symlink("a", scratch / "soft");
  for (const char* name : {"a", "./a", "hard", "soft"}) CHECK(OutputFile(scratch / name).replaces(input));
  CHECK(OutputFile(scratch / "new").replaces(scratch / "./new"));
  CHECK_FALSE(OutputFile(scratch / "new").replaces(input));
}

TEST_CASE("the gaps between an array's columns cost no memory") {
  const HostArray<double> a({4, 4, Index{1} << 32}, "a sparse array");
  a(3, 3) = 1;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> resident(64);
  REQUIRE(mincore(&a(0, 3), resident.size() * page, resident.data()) == 0);
  CHECK(resident.front() % 2 == 1);
  CHECK(resident.back() % 2 == 0);
}

}  // namespace
}  // namespace eig::test
