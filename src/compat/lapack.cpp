// libeigmg_lapack: LAPACK's drivers, under their Fortran names.
#include <cstdint>
#include <cstdio>
#include <tuple>

#include "compat/replaced.hpp"
#include "compat/solve.hpp"

// The program's own error handlers, or else its LAPACK's.
extern "C" {
[[gnu::weak]] EIGMG_EXPORT void xerbla_(const char* routine, const std::int32_t* argument,
                                        std::size_t length);
[[gnu::weak]] EIGMG_EXPORT void xerbla_64_(const char* routine, const std::int64_t* argument,
                                           std::size_t length);
}

namespace eig::compat::lapack {

namespace {

using Letter = const char*;

char capital(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

template <class Int>
void report_illegal(const char* routine, Int argument) {
  char name[] = "      ";
  for (std::size_t i = 0; routine[i] != '\0'; ++i) name[i] = capital(routine[i]);
  using Handler = void (*)(const char*, const Int*, std::size_t);
  if (const Handler handler = std::get<Handler>(std::tuple(&xerbla_, &xerbla_64_))) {
    handler(name, &argument, sizeof name - 1);
  } else {
    std::fprintf(stderr, "eigmg: argument %d of %s is illegal\n", static_cast<int>(argument), routine);
  }
}

// A call, and where its integer results go.
template <class Int>
struct Request {
  Call call;
  Int* info;
  Int *m = nullptr, *isuppz = nullptr;

  void answer(const char* routine) const {
    *info = -call.check_and_report_sizes();
    if (*info != 0) return report_illegal<Int>(routine, -*info);
    if (call.is_query()) return;

    const Outcome outcome = solve(routine, call);
    if (outcome.failure) *info = 1;
    if (outcome.leading_minor != 0) *info = static_cast<Int>(call.n + outcome.leading_minor);
    if (m == nullptr) return;
    *m = static_cast<Int>(outcome.count);
    // LAPACK sets the supports only for the whole spectrum, and some callers pass a shorter array otherwise.
    if (!call.vectors() || call.range == 'V' || outcome.count != call.n) return;
    for (Index j = 0; j < call.n; ++j) {
      isuppz[2 * j] = 1;
      isuppz[2 * j + 1] = static_cast<Int>(call.n);
    }
  }
};

// Adds the arguments from WORK on, as the real and the complex drivers have them.
template <class T, class Int>
Request<Int> with_work(Call call, T* work, const Int* lwork, Int* iwork, const Int* liwork, Int* info) {
  call.work = {work, *lwork};
  call.iwork = {iwork, *liwork};
  return {call, info};
}

template <class T, class Int>
Request<Int> with_work(Call call, T* work, const Int* lwork, Real<T>* rwork, const Int* lrwork, Int* iwork,
                       const Int* liwork, Int* info) {
  call.rwork = {rwork, *lrwork};
  return with_work(call, work, lwork, iwork, liwork, info);
}

template <class T, class Int>
Call common(Driver driver, Letter jobz, Letter uplo, const Int* n, const Int* lda, const Arrays<T>& arrays) {
  return {.driver = driver,
          .jobz = capital(*jobz),
          .uplo = capital(*uplo),
          .n = *n,
          .lda = *lda,
          .arrays = arrays};
}

// The last arguments are INFO, or RWORK and INFO.
template <class T, class Int, class... Last>
Request<Int> syev(Letter jobz, Letter uplo, const Int* n, T* a, const Int* lda, Real<T>* w, T* work,
                  const Int* lwork, Last... last) {
  Call call = common<T>(Driver::syev, jobz, uplo, n, lda, {.a = a, .w = w});
  call.work = {work, *lwork};
  return {call, std::get<Int*>(std::tuple(last...))};
}

template <class T, class Int, class... Work>
Request<Int> syevd(Letter jobz, Letter uplo, const Int* n, T* a, const Int* lda, Real<T>* w, Work... work) {
  return with_work(common<T>(Driver::syevd, jobz, uplo, n, lda, {.a = a, .w = w}), work...);
}

template <class T, class Int, class... Work>
Request<Int> syevr(Letter jobz, Letter range, Letter uplo, const Int* n, T* a, const Int* lda,
                   const Real<T>* vl, const Real<T>* vu, const Int* il, const Int* iu,
                   const Real<T>* /*abstol*/, Int* m, Real<T>* w, T* z, const Int* ldz, Int* isuppz,
                   Work... work) {
  Call call = common<T>(Driver::syevr, jobz, uplo, n, lda, {.a = a, .w = w, .z = z});
  call.ldz = *ldz;
  call.range = capital(*range);
  if (call.range == 'V') std::tie(call.vl, call.vu) = std::tie(*vl, *vu);
  if (call.range == 'I') std::tie(call.il, call.iu) = std::tie(*il, *iu);
  Request<Int> request = with_work(call, work...);
  request.m = m;
  request.isuppz = isuppz;
  return request;
}

template <class T, class Int, class... Work>
Request<Int> sygvd(const Int* itype, Letter jobz, Letter uplo, const Int* n, T* a, const Int* lda, T* b,
                   const Int* ldb, Real<T>* w, Work... work) {
  Call call = common<T>(Driver::sygvd, jobz, uplo, n, lda, {.a = a, .w = w, .b = b});
  call.itype = *itype;
  call.ldb = *ldb;
  return with_work(call, work...);
}

// Fortran passes the length of each letter after the other arguments. No driver has more than three.
template <class... Arguments>
void forward(void* routine, Arguments... arguments) {
  using Length = std::size_t;
  reinterpret_cast<void (*)(Arguments..., Length, Length, Length)>(routine)(arguments..., 1, 1, 1);
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot be parenthesized here.
#define EIG_ROUTINE(prefix, name, suffix, driver, parameters, ...)                                          \
  extern "C" EIGMG_EXPORT void prefix##name##suffix parameters {                                            \
    const auto request = driver(__VA_ARGS__);                                                               \
    if (is_small(request.call)) {                                                                           \
      static constinit Replaced replaced(#prefix #name #suffix);                                            \
      if (replaced.find() != nullptr) return forward(replaced.find(), __VA_ARGS__);                         \
    }                                                                                                       \
    request.answer(#name);                                                                                  \
  }

#define EIG_REAL(...)
#define EIG_COMPLEX(...) __VA_ARGS__,

// COMPLEX keeps its arguments in the complex drivers alone.
#define EIG_WORK_PARAMETERS(T, Int, COMPLEX) \
  T* work, const Int* lwork, COMPLEX(Real<T>* rwork, const Int* lrwork) Int* iwork, const Int* liwork, Int* info
#define EIG_WORK(COMPLEX) work, lwork, COMPLEX(rwork, lrwork) iwork, liwork, info

#define EIG_DRIVERS(prefix, xsy, suffix, T, Int, COMPLEX)                                                   \
  EIG_ROUTINE(prefix, xsy##ev, suffix, syev,                                                                \
              (Letter jobz, Letter uplo, const Int* n, T* a, const Int* lda, Real<T>* w, T* work,           \
               const Int* lwork, COMPLEX(Real<T>* rwork) Int* info),                                        \
              jobz, uplo, n, a, lda, w, work, lwork, COMPLEX(rwork) info)                                   \
  EIG_ROUTINE(prefix, xsy##evd, suffix, syevd,                                                              \
              (Letter jobz, Letter uplo, const Int* n, T* a, const Int* lda, Real<T>* w,                    \
               EIG_WORK_PARAMETERS(T, Int, COMPLEX)),                                                       \
              jobz, uplo, n, a, lda, w, EIG_WORK(COMPLEX))                                                  \
  EIG_ROUTINE(prefix, xsy##gvd, suffix, sygvd,                                                              \
              (const Int* itype, Letter jobz, Letter uplo, const Int* n, T* a, const Int* lda, T* b,        \
               const Int* ldb, Real<T>* w, EIG_WORK_PARAMETERS(T, Int, COMPLEX)),                           \
              itype, jobz, uplo, n, a, lda, b, ldb, w, EIG_WORK(COMPLEX))                                   \
  EIG_ROUTINE(prefix, xsy##evr, suffix, syevr,                                                              \
              (Letter jobz, Letter range, Letter uplo, const Int* n, T* a, const Int* lda,                  \
               const Real<T>* vl, const Real<T>* vu, const Int* il, const Int* iu, const Real<T>* abstol,   \
               Int* m, Real<T>* w, T* z, const Int* ldz, Int* isuppz, EIG_WORK_PARAMETERS(T, Int, COMPLEX)),\
              jobz, range, uplo, n, a, lda, vl, vu, il, iu, abstol, m, w, z, ldz, isuppz, EIG_WORK(COMPLEX))

#define EIG_LAPACK(prefix, suffix, Int)                                   \
  EIG_DRIVERS(prefix, ssy, suffix, float, Int, EIG_REAL)                  \
  EIG_DRIVERS(prefix, dsy, suffix, double, Int, EIG_REAL)                 \
  EIG_DRIVERS(prefix, che, suffix, std::complex<float>, Int, EIG_COMPLEX) \
  EIG_DRIVERS(prefix, zhe, suffix, std::complex<double>, Int, EIG_COMPLEX)
// NOLINTEND(bugprone-macro-parentheses)

EIG_LAPACK(, _, std::int32_t)
EIG_LAPACK(, _64_, std::int64_t)
// The names in the OpenBLAS that the wheels of SciPy and NumPy carry.
EIG_LAPACK(scipy_, _, std::int32_t)
EIG_LAPACK(scipy_, _64_, std::int64_t)
// clang-format on

}  // namespace eig::compat::lapack
