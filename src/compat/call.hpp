// One call of a LAPACK-style driver, apart from its integer width, and the rules for its arguments.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>
#include <variant>

#include "eig/matrix.hpp"

namespace eig::compat {

template <class T>
using Real = decltype(std::real(T{}));

// The drivers are named for the real routines. syevdx is MAGMA's.
enum class Driver {
  syev,
  syevd,
  syevr,
  syevdx,
  sygvd,
};

// One of WORK, RWORK and IWORK. The solver needs none of them, but callers rely on LAPACK's sizes.
class WorkArray {
 public:
  WorkArray() = default;

  template <class T, class Int>
  WorkArray(T* data, Int length)
      : data_(data), length_(length), longest_(std::numeric_limits<Int>::max()), store_(store<T>) {}

  [[nodiscard]] bool exists() const { return store_ != nullptr; }
  [[nodiscard]] bool is_query() const { return length_ == -1; }
  [[nodiscard]] bool can_count(Index size) const { return !exists() || size <= longest_; }

  // A size that the caller's integers cannot count is reported as 1, and any length will then do.
  [[nodiscard]] bool is_shorter_than(Index size) const {
    return exists() && can_count(size) && length_ < size;
  }
  void report(Index size, bool query) const {
    if (data_ != nullptr && (query || length_ > 0)) store_(data_, can_count(size) ? size : 1);
  }

 private:
  template <class T>
  static void store(void* data, Index size) {
    if constexpr (std::is_integral_v<T>) {
      *static_cast<T*>(data) = static_cast<T>(size);
    } else {
      const auto nearest = static_cast<Real<T>>(size);
      *static_cast<T*>(data) =
          static_cast<Index>(nearest) < size ? std::nextafter(nearest, 2 * nearest) : nearest;
    }
  }

  void* data_ = nullptr;
  Index length_ = 0, longest_ = 0;
  void (*store_)(void*, Index) = nullptr;
};

struct WorkSizes {
  Index work, rwork, iwork;
};

// Returns the smallest workspace that LAPACK accepts.
WorkSizes least_work(Driver driver, bool complex, bool vectors, Index n);

template <Scalar T>
struct Arrays {
  T* a = nullptr;
  Real<T>* w = nullptr;
  T* z = nullptr;  // Only syevr has it. The other drivers put the eigenvectors in `a`.
  T* b = nullptr;
};

// The arguments under LAPACK's names. Letters are in upper case.
struct Call {
  Driver driver;
  Index itype = 1;
  char jobz, range = 'A', uplo;
  Index n, lda, ldz = 0;
  Index ldb = 0;
  double vl = 0, vu = 0;
  Index il = 0, iu = 0;
  std::variant<Arrays<float>, Arrays<double>, Arrays<std::complex<float>>, Arrays<std::complex<double>>>
      arrays;
  WorkArray work = {}, rwork = {}, iwork = {};

  [[nodiscard]] bool vectors() const { return jobz == 'V'; }
  [[nodiscard]] bool is_query() const { return work.is_query() || rwork.is_query() || iwork.is_query(); }

  // Returns whether LAPACK could count its own workspace in the caller's integers.
  [[nodiscard]] bool work_is_countable() const;

  // Puts the sizes in the work arrays. Returns the number of the first illegal argument, or 0.
  [[nodiscard]] int check_and_report_sizes() const;
};

}  // namespace eig::compat
