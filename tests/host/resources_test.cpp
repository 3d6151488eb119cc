#include "host/resources.hpp"

#include <sys/mman.h>

#include "support/catch.hpp"

using namespace eig;
using namespace eig::impl;

TEST_CASE("pages of an array count as untouched until they are written") {
  constexpr Index kColumn = Index{1} << 17, kColumns = 512, kSize = kColumn * kColumns;
  void* const start = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(start != MAP_FAILED);
  const Matrix<std::byte> array{static_cast<std::byte*>(start), kColumn, kColumns, kColumn};
  CHECK(untouched_bytes(array) > kSize / 2);
  touch_pages(array.storage());
  CHECK(untouched_bytes(array) == 0);
  munmap(start, kSize);
}
