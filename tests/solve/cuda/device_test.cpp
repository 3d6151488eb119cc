// Arrays in device memory.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "solve/harness.hpp"

namespace eig::solve_test {

namespace {

void must(cudaError_t status) {
  if (status != cudaSuccess) FAIL(cudaGetErrorName(status));
}

// Device 0, with a stream that does not wait for the default one.
class Gpu {
 public:
  Gpu() { must(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() { cudaStreamDestroy(stream_); }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] Card card() const {
    const auto allocate = [](std::size_t bytes) {
      void* memory = nullptr;
      must(cudaMalloc(&memory, bytes));
      return std::shared_ptr<void>(memory, cudaFree);
    };
    const auto copy = [this](void* to, const void* from, std::size_t bytes) {
      must(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
      must(cudaStreamSynchronize(stream_));
    };
    return {{0, stream_}, allocate, copy};
  }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace

TEST_CASE("a metric and its factor in device arrays", "[gpu][generalized]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Gpu gpu;
  const Card card = gpu.card();
  Solver solver(setup.tuned().check(true));
  const Dense a = random_hermitian(27);
  const Dense b =
      hermitian(27, [](Index i, Index j) { return random_entry(i, j, 2) + (i == j ? 12.0 : 0.0); });
  for (const Metric& metric :
       {Metric{&b, Form::ax_lambda_bx, Triangle::lower, Place::device, Place::in_place},
        Metric{&b, Form::abx_lambda_x, Triangle::upper, Place::host, Place::device},
        Metric{&b, Form::bax_lambda_x, Triangle::upper, Place::device, Place::host}}) {
    for (const Precision precision : kPrecisions) {
      verify(solve(solver, a,
                   {.precision = precision,
                    .source = Place::device,
                    .sink = Place::in_place,
                    .card = &card,
                    .metric = metric}));
    }
  }
}

TEST_CASE("device arrays with every other placement", "[gpu]") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Gpu gpu;
  const Card card = gpu.card();
  Solver solver(setup.tuned().check(true));
  const Dense a = random_hermitian(27);
  const std::pair<Place, Place> placements[] = {
      {Place::device, Place::device},  {Place::device, Place::in_place}, {Place::device, Place::host},
      {Place::device, Place::nowhere}, {Place::device, Place::callback}, {Place::host, Place::device},
      {Place::callback, Place::device}};
  int turn = 0;
  for (const auto& places : placements) {
    for (const Precision precision : kPrecisions) {
      const Triangle triangle = (turn + turn / 4) % 2 == 0 ? Triangle::lower : Triangle::upper;
      ++turn;
      verify(solve(solver, a,
                   {.precision = precision,
                    .triangle = triangle,
                    .source = places.first,
                    .sink = places.second,
                    .card = &card}));
    }
  }
  verify(solve(solver, a, {.source = Place::device, .sink = Place::in_place, .original = &a, .card = &card}));

  Dense bad = a;
  bad(20, 3) = NAN;
  const Error error =
      failure_of(solver, bad, {.source = Place::device, .sink = Place::in_place, .card = &card});
  CHECK(error.code() == ErrorCode::not_finite);
  CHECK_FALSE(error.input_overwritten());
}

TEST_CASE("offsets into a device array pass 2^31 and 2^32", "[gpu]") {
  EIG_FOR_EACH_SETUP(3);
  constexpr Index kPadding = Index{1} << 27;
  std::size_t free = 0, total = 0;
  must(cudaMemGetInfo(&free, &total));
  if (free < (kSmall + 2) * kPadding * sizeof(float)) {
    return report_skip("a device array of more than 2^32 entries", "the card has too little free memory");
  }
  const Gpu gpu;
  const Card card = gpu.card();
  Solver solver(setup.tuned().check(true));
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    verify(solve(solver, random_hermitian(kSmall),
                 {.precision = Precision::s,
                  .triangle = triangle,
                  .source = Place::device,
                  .sink = Place::in_place,
                  .padding = kPadding,
                  .card = &card}));
  }
}

TEST_CASE("a solve waits for the work in the caller's stream", "[gpu]") {
  EIG_FOR_EACH_SETUP(1);
  const Gpu gpu;
  const Card card = gpu.card();
  const double entries[] = {2, 1, 1, 2};
  const std::shared_ptr<void> ready = card.allocate(sizeof entries), late = card.allocate(sizeof entries);
  card.copy(ready.get(), entries, sizeof entries);
  const auto input = Input<double>::device(static_cast<double*>(late.get()), 2, 2, card.where);
  Solver solver(setup.plain());
  must(cudaMemsetAsync(late.get(), 0, sizeof entries, gpu.stream()));
  solver.solve(input);  // Loading the kernels would wait for the stream by itself.

  const auto nap = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
  must(cudaLaunchHostFunc(gpu.stream(), nap, nullptr));
  must(cudaMemcpyAsync(late.get(), ready.get(), sizeof entries, cudaMemcpyDefault, gpu.stream()));
  CHECK(std::abs(solver.solve(input).values().at(1) - 3) < 1e-14);
}

TEST_CASE("a device array said to be on a GPU that does not exist is refused", "[gpu]") {
  EIG_FOR_EACH_SETUP(1);
  const Gpu gpu;
  Card card = gpu.card();
  card.where.device = 100;
  Solver solver(setup.tuned());
  const Dense a = random_hermitian(5);
  CHECK(failure_of(solver, a, {.source = Place::device, .card = &card}).code() ==
        ErrorCode::invalid_argument);
  CHECK(failure_of(solver, a, {.sink = Place::device, .card = &card}).code() == ErrorCode::invalid_argument);
}

TEST_CASE("the solver, the arrays and the caller's current device may be on different GPUs", "[gpu]") {
  int count = 0;
  must(cudaGetDeviceCount(&count));
  if (count < 2) return report_skip("arrays on another GPU than the solver's", "there is only one GPU");
  EIG_FOR_EACH_SETUP(2);
  const Gpu gpu;
  const Card card = gpu.card();
  Solver solver(setup.tuned().check(true).devices({1, 1}));
  verify(solve(solver, random_hermitian(kSmall),
               {.source = Place::device, .sink = Place::device, .card = &card}));
  int current = -1;
  must(cudaGetDevice(&current));
  CHECK(current == 0);
}

}  // namespace eig::solve_test
