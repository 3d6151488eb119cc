// libeigmg_magma: MAGMA's drivers. Compiled once for each width of magma_int_t.
#include <cstdio>

#include "compat/replaced.hpp"
#include "compat/solve.hpp"
#include "eig/magma/magma_v2.h"

namespace eig::compat::magma {

namespace {

using Int = magma_int_t;

// Makes MAGMA's formulas, such as 2 n + n nb, no smaller than the sizes that are checked here.
constexpr Int kBlockSize = 32;

float* standard(float* array) { return array; }
double* standard(double* array) { return array; }
std::complex<float>* standard(magmaFloatComplex* array) {
  return reinterpret_cast<std::complex<float>*>(array);
}
std::complex<double>* standard(magmaDoubleComplex* array) {
  return reinterpret_cast<std::complex<double>*>(array);
}

// Returns LAPACK's letter for one of a run of constants.
char letter(int constant, int first, std::string_view letters) {
  const auto place = static_cast<std::size_t>(Index{constant} - first);
  return place < letters.size() ? letters[place] : '?';
}

Int info_of(const Call& call, const Outcome& outcome) {
  if (!outcome.failure) return MAGMA_SUCCESS;
  switch (*outcome.failure) {
    case ErrorCode::no_convergence:
    case ErrorCode::check_failed:
      return 1;
    case ErrorCode::not_positive_definite:
      return static_cast<Int>(call.n) + static_cast<Int>(outcome.leading_minor);
    case ErrorCode::invalid_argument:
    case ErrorCode::no_device:
      return MAGMA_ERR_ILLEGAL_VALUE;
    case ErrorCode::host_memory:
      return MAGMA_ERR_HOST_ALLOC;
    case ErrorCode::device_memory:
      return MAGMA_ERR_DEVICE_ALLOC;
    case ErrorCode::not_finite:
      return MAGMA_ERR_NAN;
    default:
      return MAGMA_ERR_UNKNOWN;
  }
}

// A call, and where its integer results go.
struct Request {
  Call call;
  Int* info;
  Int* m = nullptr;

  Int answer(const char* routine, Int ngpu) const {
    *info = -call.check_and_report_sizes();
    if (*info != 0)
      std::fprintf(stderr, "eigmg: argument %d of %s is illegal\n", static_cast<int>(-*info), routine);
    if (*info != 0 || call.is_query()) return *info;

    magma_device_t current = 0;
    magma_getdevice(&current);
    const Outcome outcome = solve(routine, call, {ngpu, static_cast<int>(current)});
    if (m != nullptr) *m = static_cast<Int>(outcome.count);
    return *info = info_of(call, outcome);
  }
};

// Adds the arguments from `work` on, as the real and the complex drivers have them.
template <class T>
Request with_work(Call call, T* work, Int lwork, Int* iwork, Int liwork, Int* info) {
  call.work = {standard(work), lwork};
  call.iwork = {iwork, liwork};
  return {call, info};
}

template <class T, class R>
Request with_work(Call call, T* work, Int lwork, R* rwork, Int lrwork, Int* iwork, Int liwork, Int* info) {
  call.rwork = {rwork, lrwork};
  return with_work(call, work, lwork, iwork, liwork, info);
}

// `b` is null but for the generalized problem.
template <class T>
Call common(Driver driver, int jobz, int uplo, Int n, T* a, Int lda, Real<T>* w, T* b = nullptr) {
  return {.driver = driver,
          .jobz = letter(jobz, MagmaNoVec, "NV"),
          .uplo = letter(uplo, MagmaUpper, "UL"),
          .n = n,
          .lda = lda,
          .arrays = Arrays<T>{.a = a, .w = w, .b = b}};
}

template <class T, class R, class... Work>
Request syevd(int jobz, int uplo, Int n, T* a, Int lda, R* w, Work... work) {
  return with_work(common(Driver::syevd, jobz, uplo, n, standard(a), lda, w), work...);
}

template <class T, class R, class... Work>
Request syevdx(int jobz, int range, int uplo, Int n, T* a, Int lda, R vl, R vu, Int il, Int iu, Int* m, R* w,
               Work... work) {
  Request request = with_work(common(Driver::syevdx, jobz, uplo, n, standard(a), lda, w), work...);
  request.call.range = letter(range, MagmaRangeAll, "AVI");
  request.call.vl = vl;
  request.call.vu = vu;
  request.call.il = il;
  request.call.iu = iu;
  request.m = m;
  return request;
}

template <class T, class R, class... Work>
Request sygvd(Int itype, int jobz, int uplo, Int n, T* a, Int lda, T* b, Int ldb, R* w, Work... work) {
  Call call = common(Driver::sygvd, jobz, uplo, n, standard(a), lda, w, standard(b));
  call.itype = itype;
  call.ldb = ldb;
  return with_work(call, work...);
}

void report_size(Index size, Int* length) { WorkArray(length, Int{1}).report(size, true); }

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot be parenthesized here.

// Defines a driver, and its form for several GPUs.
#define EIG_ROUTINES(name, driver, PARAMETERS, T, R, COMPLEX, ...)                                          \
  Int name(PARAMETERS(T, R, COMPLEX)) {                                                                     \
    const Request request = driver(__VA_ARGS__, work, lwork, COMPLEX(rwork, lrwork) iwork, liwork, info);   \
    if (is_small(request.call)) {                                                                           \
      EIG_LEAVE_TO_REPLACED(name, __VA_ARGS__, work, lwork, COMPLEX(rwork, lrwork) iwork, liwork, info);    \
    }                                                                                                       \
    return request.answer(#name, 1);                                                                        \
  }                                                                                                         \
  Int name##_m(Int ngpu, PARAMETERS(T, R, COMPLEX)) {                                                       \
    const Request request = driver(__VA_ARGS__, work, lwork, COMPLEX(rwork, lrwork) iwork, liwork, info);   \
    if (is_small(request.call)) {                                                                           \
      EIG_LEAVE_TO_REPLACED(name##_m, ngpu, __VA_ARGS__, work, lwork, COMPLEX(rwork, lrwork) iwork, liwork, \
                            info);                                                                          \
    }                                                                                                       \
    return request.answer(#name "_m", ngpu);                                                                \
  }

#define EIG_MAGMA_DRIVERS(xsy, T, R, COMPLEX)                                                               \
  EIG_ROUTINES(magma_##xsy##evd, syevd, EIGMG_MAGMA_EVD, T, R, COMPLEX, jobz, uplo, n, a, lda, w)           \
  EIG_ROUTINES(magma_##xsy##evdx, syevdx, EIGMG_MAGMA_EVDX, T, R, COMPLEX,                                  \
               jobz, range, uplo, n, a, lda, vl, vu, il, iu, m, w)                                          \
  EIG_ROUTINES(magma_##xsy##evdx_2stage, syevdx, EIGMG_MAGMA_EVDX, T, R, COMPLEX,                           \
               jobz, range, uplo, n, a, lda, vl, vu, il, iu, m, w)                                          \
  EIG_ROUTINES(magma_##xsy##gvd, sygvd, EIGMG_MAGMA_GVD, T, R, COMPLEX,                                     \
               itype, jobz, uplo, n, a, lda, b, ldb, w)                                                     \
  Int magma_get_##xsy##trd_nb(Int n) {                                                                      \
    EIG_LEAVE_TO_REPLACED(magma_get_##xsy##trd_nb, n);                                                      \
    return kBlockSize;                                                                                      \
  }                                                                                                         \
  void magma_##xsy##evdx_getworksize(Int n, Int threads, Int wantz, Int* lwork, COMPLEX(Int* lrwork)        \
                                     Int* liwork) {                                                         \
    if (is_small(n)) {                                                                                      \
      EIG_LEAVE_TO_REPLACED(magma_##xsy##evdx_getworksize, n, threads, wantz, lwork, COMPLEX(lrwork) liwork); \
    }                                                                                                       \
    const WorkSizes least = least_work(Driver::syevdx, !std::is_same_v<T, R>, wantz != 0, n);               \
    report_size(least.work, lwork), COMPLEX(report_size(least.rwork, lrwork)) report_size(least.iwork, liwork); \
  }
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC visibility push(default)
extern "C" {
EIG_MAGMA_DRIVERS(ssy, float, float, EIGMG_MAGMA_REAL)
EIG_MAGMA_DRIVERS(dsy, double, double, EIGMG_MAGMA_REAL)
EIG_MAGMA_DRIVERS(che, magmaFloatComplex, float, EIGMG_MAGMA_COMPLEX)
EIG_MAGMA_DRIVERS(zhe, magmaDoubleComplex, double, EIGMG_MAGMA_COMPLEX)
}
#pragma GCC visibility pop
// clang-format on

}  // namespace eig::compat::magma
