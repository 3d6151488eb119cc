#include <future>

#include "device/cuda/cuda_device.hpp"
#include "device/cuda/cuda_queue.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

using namespace eig::test;

TEST_CASE("a thread that had no CUDA context has none after a run", "[gpu]") {
  const auto contexts = std::async(std::launch::async, [] {
                          std::vector<void*> seen{current_context()};
                          run_ranks(checked_ranks(1), [&](Rank& rank, Arena& arena) {
                            rank.queue.download(arena.vector<double>(1));
                            rank.on_caller([&] { seen.push_back(current_context()); });
                          });
                          seen.push_back(current_context());
                          return seen;
                        }).get();
  CHECK(contexts == std::vector<void*>(3, nullptr));
}

TEST_CASE("a thread keeps the CUDA context that it had", "[gpu]") {
  check(cudaSetDevice(0), "cudaSetDevice");
  void* const own = current_context();
  REQUIRE(own != nullptr);
  void* in_callback = nullptr;
  run_ranks(checked_ranks(1),
            [&](Rank& rank, Arena&) { rank.on_caller([&] { in_callback = current_context(); }); });
  CHECK(in_callback == own);
  CHECK(current_context() == own);
}

TEST_CASE("the copies between GPUs move a block and nothing beside it", "[gpu]") {
  Bench bench;
  constexpr eig::Index kOrder = 7;
  const eig::Index rows = GENERATE(3, 7);
  std::vector<double> entries(kOrder * kOrder), expected(entries.size());
  for (std::size_t k = 0; k < entries.size(); ++k) {
    entries[k] = static_cast<double>(k + 1);
    if (std::cmp_less(k % kOrder, rows) && k / kOrder < 4) expected[k] = entries[k];
  }
  const Vector<double> from = bench.arena.vector<double>(kOrder * kOrder),
                       to = bench.arena.vector<double>(kOrder * kOrder);
  bench.queue.upload(entries, from);
  bench.queue.upload(std::vector<double>(entries.size()), to);
  const auto block = [&](Vector<double> all) { return as_bytes(Matrix<double>{all.data, rows, 4, kOrder}); };
  copy_between_gpus(*bench.queue.gpu(), block(from), 0, block(to), 0);
  CHECK(bench.queue.download(to) == expected);
}
