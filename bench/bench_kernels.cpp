// Times the hot kernels alone, on the first GPU.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>

#include "backtransform/bulge_kernels.hpp"
#include "blas/gemm_engine.hpp"
#include "core/random.hpp"
#include "device/cuda/cuda_device.hpp"
#include "iteration/operations.hpp"
#include "symv_kernels/hemm.hpp"
#include "symv_kernels/symv.hpp"
#include "tridiag/bulge_chase.hpp"
#include "tridiag/panel_qr.hpp"

namespace {

using namespace eig::impl;

constexpr Index kBlockWidth = 2048, kBandwidth = TensorShape::kBandwidth;
constexpr int kSamples = 5;

template <class T>
class Kernels {
 public:
  Kernels(Device& device, char precision, Index n)
      : queue_(device.queue()),
        memory_(device, std::numeric_limits<Index>::max(), true),
        arena_(memory_, Lifetime::lasting),
        precision_(precision),
        n_(n),
        dist_{n, kBlockWidth} {}

  void symv() {
    const LowerTriangle<T> a = triangle();
    const VectorProduct<T> product(arena_, dist_);
    const Matrix<T> vectors = random(n_, 2);
    product.attach(queue_, a.held());
    const double time =
        seconds(10, [&] { product.multiply(queue_, 0, vectors.column(0), vectors.column(1)); });
    report("symv", time, count(n_, n_ + 1, kBytes<T>) / 2 / time / 1e12, "TB/s of the triangle");
  }

  void block_product() {
    const LowerTriangle<T> a = triangle();
    const auto time = [&](const char* name, HemmKernel kernel, Index columns) {
      const Matrix<T> x = random(n_, columns), y = random(n_, columns);
      const Hemm<T> product(arena_, n_, kernel);
      report_flops(name, seconds(3, [&] { product.add(queue_, a, 0, x, y); }), count(n_, n_, columns));
    };
    time("block-product, gemm", HemmKernel::gemm, kBandwidth);
    time("block-product 128, gemm", HemmKernel::gemm, TensorShape::kWideBandwidth);
    time("block-product 32, gemm", HemmKernel::gemm, kIterationBand);
    if (!queue_.device().traits().fp64_tensor_cores) return;
    if (std::is_same_v<T, float>) time("block-product", HemmKernel::split, kBandwidth);
    if (!kIsComplex<T>) time("block-product 32", HemmKernel::strips, kIterationBand);
  }

  void product() {
    const Matrix<T> a = random(n_, 1024), b = random(1024, kBlockWidth), c = random(n_, kBlockWidth);
    report_flops("gemm", seconds(10, [&] { gemm(queue_, 1, a, b, 1, c); }), count(n_, 1024, kBlockWidth));
    if (!kIsSingle<T>) return;
    const GemmEngine<T> split(arena_, {.edge = 8 * kBlockWidth});
    report_flops("gemm, split", seconds(10, [&] { split.multiply(queue_, 1, a, b, 1, c); }),
                 count(n_, 1024, kBlockWidth));
  }

  void panel_qr(Index b) {
    const PanelQr<T> qr(arena_, b);
    const Matrix<T> a = random(n_, b), v = random(n_, b), t = random(b, b + 1);
    const double time = seconds(5, [&] { qr.factor(queue_, a, v, t.top_left(b, b), t.column(b)); });
    report(fmt::format("panel-qr {}", b), time, time / static_cast<double>(b) * 1e6, "us a column");
  }

  // Times the first block column's sweeps, and then their reflectors on a slab of n columns.
  void bulges(Index b) {
    const Index sweeps = lesser(kBlockWidth, n_ - 1), rows = n_ - 1;
    const BandMatrix<T> band(arena_, n_, b);
    const Matrix<T> start = random(b + 1, n_), reflectors = random(rows, sweeps), x = random(rows, n_);
    const Vector<int> progress = arena_.vector<int>(ChaseSweeps<T>::progress_size(n_, b, sweeps));
    const double time = seconds(1, [&] {
      fill(queue_, band.diagonals, T{});
      copy(queue_, start, band.diagonals.row_range({0, start.rows}));
      fill(queue_, progress, 0);
      queue_.run<ChaseSweeps<T>>(band, Range{1, sweeps + 1}, reflectors, progress);
    });
    report(fmt::format("chase {}", b), time, time / static_cast<double>(sweeps) * 1e6, "us a sweep");
    if (!queue_.device().traits().fp64_tensor_cores) return;

    const Vector<double> packed = arena_.vector<double>(TensorShape::packed_size<T>(rows, sweeps, b));
    const Vector<int> counters = arena_.vector<int>(TensorShape::counters<T>(sweeps, n_, b));
    for (const Index columns : {n_, ceil_div(n_, 8)}) {
      const double applied = seconds(1, [&] {
        fill(queue_, counters, 0);
        queue_.run<ApplySweeps<T>>(Sweeps<T>{reflectors, b}, x.column_range({0, columns}), packed, counters);
      });
      report_flops(fmt::format("reflectors {} x {}", b, columns), applied,
                   count(2 * rows - sweeps, sweeps, columns));
    }
  }

  // Times one wave of vectors, with their factors kept whole and made twice.
  void iteration() {
    using W = Wide<T>;
    const BandMatrix<T> band(arena_, n_, kIterationBand);
    randomize(band.diagonals);
    const BandRows<W> rows(arena_, n_);
    queue_.run<LayOutRows<T>>(band, rows, -3);
    const Index wave = Index{queue_.device().traits().multiprocessors} * ApplyInverse<W>::kPerMultiprocessor;
    std::vector<Shifted> list;
    for (Index k = 0; k < wave; ++k) list.push_back({k, k, share_of(k, wave)});
    const Vector<Shifted> jobs = arena_.vector<Shifted>(wave);
    queue_.upload(list, jobs);
    const Matrix<W> x = arena_.matrix<W>(n_, wave),
                    work = arena_.matrix<W>(Segments{rows.blocks(), rows.blocks()}.work_size(), wave);
    for (const Index length : {rows.blocks(), lesser(rows.blocks(), 32)}) {
      const double time = seconds(1, [&] {
        queue_.run<FillStart<W>>(jobs, x);
        queue_.run<ApplyInverse<W>>(rows, Segments{rows.blocks(), length}, jobs, x, work);
      });
      report(length == rows.blocks() ? "iteration" : "iteration, twice", time,
             time / count(n_, wave, 1) * 1e9, "ns an entry");
    }
  }

 private:
  static double count(Index a, Index b, Index c) { return static_cast<double>(a * b * c); }

  // Zeros would run faster than real data. A few random columns are repeated; the padding is zero.
  void randomize(Matrix<T> a) {
    const Index distinct = lesser(a.columns, 67);
    std::vector<T> entries(static_cast<std::size_t>(a.ld * distinct), T{});
    const Matrix<T> host{entries.data(), a.rows, distinct, a.ld};
    for (Index j = 0; j < distinct; ++j) {
      for (Index i = 0; i < a.rows; ++i) {
        const std::uint64_t bits = random_bits(1, i, j);
        host(i, j) = convert<T>(Complex128(2 * uniform(bits) - 1, 2 * uniform(mix(bits)) - 1));
      }
    }
    a.rows = a.ld;
    queue_.upload(entries, a.storage());
    for (Index done = distinct; done < a.columns; done *= 2) {
      const Index more = lesser(done, a.columns - done);
      copy(queue_, a.column_range({0, more}), a.column_range({done, done + more}));
    }
  }

  Matrix<T> random(Index rows, Index columns) {
    const Matrix<T> a = arena_.matrix<T>(rows, columns);
    randomize(a);
    return a;
  }

  LowerTriangle<T> triangle() {
    LowerTriangle<T> a(arena_, dist_);
    for (const Matrix<T>& block : a.held()) randomize(block);
    return a;
  }

  // Returns the median time of one call, after a warm-up.
  double seconds(int calls, const std::function<void()>& call) {
    std::vector<double> samples;
    for (int sample = 0; sample <= kSamples; ++sample) {
      queue_.synchronize();
      const auto start = std::chrono::steady_clock::now();
      for (int k = 0; k < calls; ++k) call();
      queue_.synchronize();
      if (sample > 0)
        samples.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(samples.begin(), samples.end());
    return samples[kSamples / 2] / calls;
  }

  void report(const std::string& kernel, double time, double rate, const char* unit) const {
    fmt::print("{:<24} {} N={:<7} {:10.4f} ms {:8.2f} {}\n", kernel, precision_, n_, time * 1e3, rate, unit);
  }
  void report_flops(const std::string& kernel, double time, double products) const {
    report(kernel, time, products * (kIsComplex<T> ? 8 : 2) / time / 1e12, "useful TFLOP/s");
  }

  Queue& queue_;
  DeviceMemory memory_;
  Arena arena_;
  char precision_;
  Index n_;
  Distribution dist_;
};

template <class T>
void run(Device& device, const std::string& kernel, char precision, Index n) {
  for (const Index b :
       {TensorShape::kNarrowBandwidth, TensorShape::kBandwidth, TensorShape::kWideBandwidth}) {
    if (kernel == "panel-qr") Kernels<T>(device, precision, n).panel_qr(b);
    if (kernel == "bulges") Kernels<T>(device, precision, n).bulges(b);
  }
  Kernels<T> kernels(device, precision, n);
  if (kernel == "symv") kernels.symv();
  if (kernel == "gemm") kernels.product();
  if (kernel == "block-product") kernels.block_product();
  if (kernel == "iteration") kernels.iteration();
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<Index> sizes{32768};
  std::vector<std::string> precisions{"s", "d", "c", "z"},
      kernels{"symv", "gemm", "block-product", "panel-qr", "bulges", "iteration"};
  CLI::App app("Times libeigmg's hot kernels on the first GPU.");
  app.add_option("-N,-n", sizes, "Matrix orders")->delimiter(',')->check(CLI::Range(128, 1 << 20));
  app.add_option("--precision", precisions, "Types")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector(precisions)));
  app.add_option("--kernel", kernels, "Kernels")->delimiter(',')->check(CLI::IsMember(std::vector(kernels)));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (const GpuCensus gpus = count_gpus(); gpus.count == 0)
    fail(eig::ErrorCode::no_device, "a GPU is needed: ", gpus.why_none);
  const std::unique_ptr<Device> device = make_cuda_device(0, 0);
  device->bind();
  fmt::print("{}\n", device->traits().name);
  for (const std::string& kernel : kernels) {
    for (const Index n : sizes) {
      for (const std::string& precision : precisions) {
        if (precision == "s") run<float>(*device, kernel, 's', n);
        if (precision == "d") run<double>(*device, kernel, 'd', n);
        if (precision == "c") run<Complex64>(*device, kernel, 'c', n);
        if (precision == "z") run<Complex128>(*device, kernel, 'z', n);
      }
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(concatenate("bench_kernels: ", error.what(), '\n').c_str(), stderr);
  const auto* const own = dynamic_cast<const eig::Error*>(&error);
  return own != nullptr &&
                 (own->code() == eig::ErrorCode::no_device || own->code() == eig::ErrorCode::device_memory)
             ? 3
             : 4;
}
