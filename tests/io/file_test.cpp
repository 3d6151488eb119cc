#include "io/file.hpp"

#include <fcntl.h>

#include <fstream>

#include "support/catch.hpp"
#include "support/scratch.hpp"

using eig::io::File;

TEST_CASE("a write to a shared file holds a lock on just its own bytes") {
  const eig::test::Scratch folder;
  std::ofstream(folder / "U.npy") << std::string(100, ' ');
  const File writer = File::open(folder / "U.npy", File::Access::write);
  const File other = File::open(folder / "U.npy", File::Access::read);
  const auto is_locked = [&](off_t byte) {
    struct flock range {};
    range.l_type = F_WRLCK;
    range.l_start = byte;
    range.l_len = 1;
    REQUIRE(fcntl(other.descriptor(), F_OFD_GETLK, &range) == 0);
    return range.l_type != F_UNLCK;
  };
  std::vector<bool> seen;
  writer.with_lock(10, 20, [&] { seen = {is_locked(9), is_locked(10), is_locked(29), is_locked(30)}; });
  CHECK(seen == std::vector{false, true, true, false});
  CHECK_FALSE(is_locked(10));
}
