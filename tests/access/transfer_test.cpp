// Arrays and callbacks as the ranks read and write them.
#include <sys/mman.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "device/entrywise.hpp"
#include "support/access.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace eig::test {
namespace {

// A context whose rings and arenas outlive each run.
struct Fixture {
  std::unique_ptr<Context> context;
  std::deque<PinnedRing> rings;
  std::deque<OwnArena> arenas;

  Fixture(int ranks, Index ring_bytes, int threads = 1) : context(make_context(checked_ranks(ranks))) {
    for (int r = 0; r < ranks; ++r) {
      rings.emplace_back(context->device(r), ring_bytes, threads);
      arenas.emplace_back(context->device(r));
    }
  }
  void run(const std::function<void(Rank&, PinnedRing&, Arena&)>& body) {
    context->run([&](Rank& rank) {
      const auto r = static_cast<std::size_t>(rank.index);
      body(rank, rings[r], arenas[r]);
    });
  }
};

// Moves this rank's share of the columns, from row `top` down, to the sink. The main queue clears the buffer
// before the read and copies it before the write, so a transfer that is out of order spoils the result.
template <class T>
void relay(Rank& rank, Arena& arena, MatrixAccess& source, Index top, Extent extent, MatrixAccess& sink) {
  const Range own = Range{0, extent.columns}.share(rank.index, rank.count);
  const Matrix<T> in = arena.matrix<T>(extent.rows, own.size()), out = arena.matrix<T>(in.rows, in.columns);
  std::vector<double> values;
  for (Index j = own.begin; j < own.end; ++j) values.push_back(static_cast<double>(j));
  fill(rank.queue, in, T{});
  source.read(rank, top, own.begin, in);
  copy(rank.queue, in, out);
  sink.write(rank, 0, own.begin, out, values);
  fill(rank.queue, out, T{});
}

template <class T>
void copy_on_host(Matrix<T> from, Matrix<T> to) {
  run_on_cpu(Copy<T>{from, to});
}

template <class T>
Matrix<T> block_like(Matrix<T> array, Index row, Index column, Matrix<T> like) {
  return array.block({row, row + like.rows}, {column, column + like.columns});
}

// Addresses that fault when touched, but for the pages under the columns.
class SparseArray {
 public:
  SparseArray(Index rows, Index columns, Index ld)
      : bytes_(static_cast<std::size_t>(columns * ld) * sizeof(float)),
        base_(mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
        view{static_cast<float*>(base_), rows, columns, ld} {
    for (Index j = 0; mapped() && j < columns; ++j) {
      REQUIRE(mprotect(column(j), static_cast<std::size_t>(rows) * sizeof(float), PROT_READ | PROT_WRITE) ==
              0);
    }
  }
  SparseArray(const SparseArray&) = delete;
  SparseArray& operator=(const SparseArray&) = delete;
  ~SparseArray() {
    if (mapped()) munmap(base_, bytes_);
  }
  [[nodiscard]] bool mapped() const { return base_ != MAP_FAILED; }
  // By arithmetic of its own, as the view's is under test.
  [[nodiscard]] float* column(Index j) const { return view.data + j * view.ld; }

 private:
  std::size_t bytes_;
  void* base_;

 public:
  const Matrix<float> view;
};

TEMPLATE_TEST_CASE("host arrays cross rings of any size, and keep what lies between columns", "",
                   EIG_TEST_SCALARS) {
  using T = TestType;
  constexpr Index kTop = 2, kGap = 3;
  for (const int ranks : {1, 3}) {
    for (const Index ring_bytes : {0, 200, 3000, 1 << 20}) {
      Fixture fixture(ranks, ring_bytes);
      for (const Extent size : {Extent{0, 0}, {1, 1}, {1, 9}, {37, 2}, {23, 19}}) {
        CAPTURE(ranks, ring_bytes, size.rows, size.columns);
        const auto a = random_matrix<T>(kTop + size.rows + kGap, size.columns, 1);
        auto b = random_matrix<T>(size.rows + kGap, size.columns + 1, 2), expected = b;
        copy_on_host(a.view().row_range({kTop, kTop + size.rows}),
                     expected.view().top_left(size.rows, size.columns));
        fixture.run([&](Rank& rank, PinnedRing& ring, Arena& arena) {
          MatrixAccess from = open_array(a.view(), &ring),
                       to = open_array(b.view().top_left(size.rows, size.columns), &ring);
          relay<T>(rank, arena, from, kTop, size, to);
        });
        CHECK(distance(b, expected) == 0);
      }
    }
  }
}

TEST_CASE("copy threads share pieces that end inside a column") {
  const auto a = random_matrix<double>(1031, 701, 1);
  Fixture fixture(1, 4 << 20, 3);
  CHECK(fixture.rings.front().bytes() == 4 << 20);
  HostMatrix<double> b(a.rows, a.columns);
  fixture.run([&](Rank& rank, PinnedRing& ring, Arena& arena) {
    MatrixAccess from = open_array(a.view(), &ring), to = open_array(b.view(), &ring);
    relay<double>(rank, arena, from, 0, {a.rows, a.columns}, to);
  });
  CHECK(distance(a, b) == 0);
}

TEST_CASE("a copy thread's exception reaches the caller, and the pool works afterwards", "[cpu]") {
  CopyPool pool(3);
  constexpr Index kBytesInAll = 1'000'001;
  const auto refuse_the_last = [](Range share) {
    if (share.end == kBytesInAll) throw std::range_error("the last share");
  };
  CHECK_THROWS_AS(pool.share_out(kBytesInAll, refuse_the_last), std::range_error);
  std::atomic<Index> moved = 0;
  pool.share_out(kBytesInAll, [&](Range share) { moved += share.size(); });
  CHECK(moved == kBytesInAll);
}

TEMPLATE_TEST_CASE("device arrays are read and written by every rank", "", float, Complex128) {
  using T = TestType;
  const auto a = random_matrix<T>(21, 2, 1);
  Bench caller;
  const Matrix<T> in = caller.put(a), out = caller.put(HostMatrix<T>(a.rows, a.columns));
  Fixture(3, 0).run([&](Rank& rank, PinnedRing&, Arena& arena) {
    MatrixAccess from = open_array(in), to = open_array(out);
    relay<T>(rank, arena, from, 0, {a.rows, a.columns}, to);
  });
  CHECK(distance(a, caller.get(out)) == 0);
}

TEMPLATE_TEST_CASE("callbacks get each entry once, on the calling thread", "", float, Complex128) {
  using T = TestType;
  const std::thread::id caller = std::this_thread::get_id();
  for (const Extent size : {Extent{1, 1}, {13, 2}, {11, 29}}) {
    const Index least = PinnedRing::least_bytes(size.rows * kBytes<T>);
    for (const Index ring_bytes : {least, 3 * least}) {
      CAPTURE(size.rows, size.columns, ring_bytes);
      const auto a = random_matrix<T>(size.rows + 1, size.columns, 1);
      HostMatrix<T> b(size.rows, size.columns), expected = b;
      copy_on_host(a.view().rows_from(1), expected.view());
      Index given = 0, taken = 0;
      bool proper = true;
      const auto give = [&](Index row, Index column, Matrix<T> block, auto /*values*/) {
        proper = proper && std::this_thread::get_id() == caller && !block.empty();
        copy_on_host(block_like(a.view(), row, column, block), block);
        given += block.rows * block.columns;
      };
      const auto take = [&](Index /*row*/, Index column, Matrix<T> block, std::span<const double> values) {
        proper = proper && std::this_thread::get_id() == caller && !block.empty() &&
                 block.rows == size.rows && std::ssize(values) == block.columns &&
                 values.front() == static_cast<double>(column);
        copy_on_host(block, block_like(b.view(), 0, column, block));
        taken += block.rows * block.columns;
      };
      Fixture(3, ring_bytes).run([&](Rank& rank, PinnedRing& ring, Arena& arena) {
        MatrixAccess from = open_callback<T>(ring, give), to = open_callback<T>(ring, take);
        relay<T>(rank, arena, from, 1, size, to);
      });
      CHECK(proper);
      CHECK(given == size.rows * size.columns);
      CHECK(taken == given);
      CHECK(distance(b, expected) == 0);
    }
  }
}

TEST_CASE("no rank is outside the read while a callback runs") {
  constexpr int kRanks = 3;
  std::atomic<int> entered = 0, left = 0;
  int calls = 0, calls_in_the_clear = 0;
  Fixture(kRanks, 0).run([&](Rank& rank, PinnedRing& ring, Arena& arena) {
    MatrixAccess source = open_callback<double>(ring, [&](Index, Index, Matrix<double>, auto) {
      ++calls;
      if (entered == kRanks && left == 0) ++calls_in_the_clear;
    });
    const Matrix<double> to = arena.matrix<double>(rank.index == 1 ? 40 : 0, 1);
    ++entered;
    source.read(rank, 0, 0, to);
    ++left;
  });
  CHECK(calls > 1);
  CHECK(calls_in_the_clear == calls);
}

TEST_CASE("a callback's exception reaches the caller, and the ring works afterwards") {
  const auto a = random_matrix<double>(20, 6, 1);
  HostMatrix<double> b(a.rows, a.columns);
  Fixture fixture(3, 0);
  const auto run = [&](bool throwing) {
    fixture.run([&](Rank& rank, PinnedRing& ring, Arena& arena) {
      MatrixAccess from =
          open_callback<double>(ring, [&](Index row, Index column, Matrix<double> block, auto) {
            if (throwing && column == 3) throw std::domain_error("from the callback");
            copy_on_host(block_like(a.view(), row, column, block), block);
          });
      MatrixAccess to = open_array(b.view(), &ring);
      relay<double>(rank, arena, from, 0, {a.rows, a.columns}, to);
    });
  };
  CHECK_THROWS_AS(run(true), std::domain_error);
  run(false);
  CHECK(distance(a, b) == 0);
}

TEST_CASE("a host array's offsets may pass 2^31 and 2^32") {
  constexpr Index kRows = 70, kPage = Index{1} << 16;
  const Extent wide = GENERATE(Extent{(Index{1} << 28) + kPage, 19}, Extent{(Index{1} << 31) + kPage, 4});
  const SparseArray in(kRows, wide.columns, wide.rows), out(kRows, wide.columns, wide.rows);
  if (!in.mapped() || !out.mapped()) {
    std::cout << "SKIPPED: a host array's offsets may pass 2^31 and 2^32: too little address space\n";
    return;
  }
  const auto a = random_matrix<float>(kRows, wide.columns, 1);
  HostMatrix<float> b(a.rows, a.columns);
  for (Index j = 0; j < a.columns; ++j) std::copy_n(a.view().at(0, j), kRows, in.column(j));
  Fixture(2, 1 << 20).run([&](Rank& rank, PinnedRing& ring, Arena& arena) {
    MatrixAccess from = open_array(in.view, &ring), to = open_array(out.view, &ring);
    relay<float>(rank, arena, from, 0, {a.rows, a.columns}, to);
  });
  for (Index j = 0; j < a.columns; ++j) std::copy_n(out.column(j), kRows, b.view().at(0, j));
  CHECK(distance(a, b) == 0);
}

TEST_CASE("a device array's offsets may pass 2^31 and 2^32, and its pitch 2^31 bytes", "[gpu]") {
  constexpr Index kRows = 70;
  const Extent wide = GENERATE(Extent{(Index{1} << 28) + 3, 17}, Extent{(Index{1} << 29) + 3, 9});
  const Index bytes = ((wide.columns - 1) * wide.rows + 2 * kRows) * kBytes<float>;
  Bench caller;
  if (caller.device->free_bytes() < bytes + (Index{1} << 30)) {
    std::cout << "SKIPPED: a device array's offsets may pass 2^31 and 2^32: it needs " << format_bytes(bytes)
              << " on the GPU\n";
    return;
  }
  const Memory memory = caller.device->allocate(bytes);
  auto* const base = reinterpret_cast<float*>(memory.get());
  // By arithmetic of its own, as the view's is under test. The output lies just under the input.
  const auto column = [&](Index top, Index j) { return Vector<float>{base + top + j * wide.rows, kRows}; };
  const auto a = random_matrix<float>(kRows, wide.columns, 1);
  HostMatrix<float> b(a.rows, a.columns);
  for (Index j = 0; j < a.columns; ++j) caller.queue.transfer(a.view().column(j), column(0, j));
  caller.queue.synchronize();
  Fixture(2, 0).run([&](Rank& rank, PinnedRing&, Arena& arena) {
    MatrixAccess from = open_array<float>({base, kRows, a.columns, wide.rows}),
                 to = open_array<float>({base + kRows, kRows, a.columns, wide.rows});
    relay<float>(rank, arena, from, 0, {a.rows, a.columns}, to);
  });
  for (Index j = 0; j < a.columns; ++j) caller.queue.transfer(column(kRows, j), b.view().column(j));
  caller.queue.synchronize();
  CHECK(distance(a, b) == 0);
}

}  // namespace
}  // namespace eig::test
