#include "compat/call.hpp"

#include <algorithm>
#include <string_view>

namespace eig::compat {

namespace {

// Up to this order no workspace size overflows 64 bits. The solver itself refuses orders above 2^27.
constexpr Index kLargestOrder = Index{1} << 30;

// Argument numbers; 0 where the driver has no such argument. Each length follows its work array.
struct Positions {
  int itype = 0, jobz, range = 0, uplo, n, lda, ldb = 0, ldz = 0, lwork;
};
constexpr int kVu = 8, kIl = 9, kIu = 10;

Positions positions_in(Driver driver) {
  switch (driver) {
    case Driver::syevr:
      return {.jobz = 1, .range = 2, .uplo = 3, .n = 4, .lda = 6, .ldz = 15, .lwork = 18};
    case Driver::syevdx:
      return {.jobz = 1, .range = 2, .uplo = 3, .n = 4, .lda = 6, .lwork = 14};
    case Driver::sygvd:
      return {.itype = 1, .jobz = 2, .uplo = 3, .n = 4, .lda = 6, .ldb = 8, .lwork = 11};
    default:
      return {.jobz = 1, .uplo = 2, .n = 3, .lda = 5, .lwork = 8};
  }
}

int first_illegal(const Call& call, const Positions& at) {
  const auto none_of = [](std::string_view letters, char letter) {
    return letters.find(letter) == letters.npos;
  };
  const Index n = call.n, least_ld = std::max<Index>(n, 1);
  if (call.itype < 1 || call.itype > 3) return at.itype;
  if (none_of("NV", call.jobz)) return at.jobz;
  if (none_of("AVI", call.range)) return at.range;
  if (none_of("LU", call.uplo)) return at.uplo;
  if (n < 0) return at.n;
  if (call.lda < least_ld) return at.lda;
  if (at.ldb != 0 && call.ldb < least_ld) return at.ldb;
  if (call.range == 'V' && n > 0 && !(call.vl < call.vu)) return kVu;
  if (call.range == 'I' && (call.il < 1 || call.il > least_ld)) return kIl;
  if (call.range == 'I' && (call.iu < std::min(n, call.il) || call.iu > n)) return kIu;
  if (at.ldz != 0 && call.ldz < (call.vectors() ? least_ld : 1)) return at.ldz;
  return 0;
}

WorkSizes least_work(const Call& call) {
  const bool complex = std::holds_alternative<Arrays<std::complex<float>>>(call.arrays) ||
                       std::holds_alternative<Arrays<std::complex<double>>>(call.arrays);
  return least_work(call.driver, complex, call.vectors(), call.n);
}

}  // namespace

WorkSizes least_work(Driver driver, bool complex, bool vectors, Index n) {
  n = std::min(n, kLargestOrder);
  if (n <= 0) return {1, 1, 1};
  if (driver == Driver::syev) return {(complex ? 2 : 3) * n - 1, 1, 1};
  if (driver == Driver::syevr) return {(complex ? 2 : 26) * n, 24 * n, 10 * n};
  if (n == 1) return {1, 1, 1};
  if (!vectors) return {(complex ? 1 : 2) * n + 1, n, 1};
  return {complex ? 2 * n + n * n : 1 + 6 * n + 2 * n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n};
}

bool Call::work_is_countable() const {
  const WorkSizes least = least_work(*this);
  return work.can_count(least.work) && rwork.can_count(least.rwork) && iwork.can_count(least.iwork);
}

int Call::check_and_report_sizes() const {
  const Positions at = positions_in(driver);
  if (const int illegal = first_illegal(*this, at)) return illegal;

  const WorkSizes least = least_work(*this);
  work.report(least.work, is_query());
  rwork.report(least.rwork, is_query());
  iwork.report(least.iwork, is_query());
  if (is_query()) return 0;
  if (work.is_shorter_than(least.work)) return at.lwork;
  if (rwork.is_shorter_than(least.rwork)) return at.lwork + 2;
  if (iwork.is_shorter_than(least.iwork)) return at.lwork + (rwork.exists() ? 4 : 2);
  return 0;
}

}  // namespace eig::compat
