#include "trust/vendor_stand_in.hpp"

#include <complex>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

namespace eig::solve_test {

namespace {

using impl::VendorSolver;

class FlawedVendor final : public VendorSolver {
 public:
  FlawedVendor(VendorStandIn& control, impl::Queue& queue, std::unique_ptr<VendorSolver> real)
      : control_(control), queue_(queue), real_(std::move(real)) {}

  std::optional<Index> work_bytes(const Problem& p) override {
    if (control_.flaw == Flaw::refusal) return std::nullopt;
    return real_ ? real_->work_bytes(p) : 64 * p.n * p.n;
  }

  bool solve(const Problem& p, const Buffers& b) override {
    ++control_.solves;
    if (real_ && !real_->solve(p, b)) return false;
    if (!p.is_complex) {
      p.is_single ? finish<float>(p, b, LAPACKE_ssyevd) : finish<double>(p, b, LAPACKE_dsyevd);
    } else if (p.is_single) {
      finish<std::complex<float>>(p, b, LAPACKE_cheevd);
    } else {
      finish<std::complex<double>>(p, b, LAPACKE_zheevd);
    }
    return control_.flaw != Flaw::status;
  }

 private:
  template <class T, class Driver>
  void finish(const Problem& p, const Buffers& b, Driver syevd) {
    using R = decltype(std::abs(T{}));
    const impl::Vector<T> device_a{static_cast<T*>(b.a), p.ld * p.n};
    const impl::Vector<R> device_values{static_cast<R*>(b.values), p.n};
    std::vector<T> a = queue_.download(device_a);
    std::vector<R> values = queue_.download(device_values);
    std::vector<int> info = queue_.download(impl::Vector<int>{b.info, 1});
    if (!real_) {
      a.reserve(2 * a.size());  // Some OpenBLAS kernels read past the end of a matrix.
      info[0] = syevd(LAPACK_COL_MAJOR, p.vectors ? 'V' : 'N', 'L', impl::narrow(p.n, "n"), a.data(),
                      impl::narrow(p.ld, "ld"), values.data());
      queue_.upload(std::vector(static_cast<std::size_t>(b.work.size), std::byte{0xff}), b.work);
    }

    T* const last = a.data() + (p.n - 1) * p.ld;
    if (control_.flaw == Flaw::info) info[0] = 1;
    if (control_.flaw == Flaw::nan_value) values.front() = NAN;
    if (control_.flaw == Flaw::wrong_value) values.back() *= R{1.125};
    if (control_.flaw == Flaw::wrong_vector) last[0] += R{0.125};
    if (control_.flaw == Flaw::repeated_vector) std::copy_n(last - p.ld, p.n, last);
    queue_.upload(a, device_a);
    queue_.upload(values, device_values);
    queue_.upload(info, impl::Vector<int>{b.info, 1});
  }

  VendorStandIn& control_;
  impl::Queue& queue_;
  std::unique_ptr<VendorSolver> real_;
};

}  // namespace

VendorStandIn::VendorStandIn(Injector& injector) {
  injector.replace_vendor = [this](impl::Device& device,
                                   std::unique_ptr<VendorSolver> real) -> std::unique_ptr<VendorSolver> {
    if (flaw == Flaw::absent || (device.traits().is_gpu && !real)) return nullptr;
    return std::make_unique<FlawedVendor>(*this, device.queue(), std::move(real));
  };
}

}  // namespace eig::solve_test
