#include "compat/solver/rules.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace eig::compat {

namespace {

// Up to this order no workspace size overflows 64 bits. The solver itself refuses orders above 2^27.
constexpr Index kLargestOrder = Index{1} << 30;

struct WorkArray {
  const char *name, *length;
  Index least;

  [[nodiscard]] bool is_countable() const { return least <= std::numeric_limits<std::int32_t>::max(); }
};

// Returns the least sizes of work, rwork and iwork that LAPACK accepts.
std::array<Index, 3> least_sizes(const Arguments& call) {
  const Index n = std::min(call.n(), kLargestOrder);
  const bool complex = call.is_complex();
  // For syevr of order 1, only LAPACK's later releases take less than the formula.
  if (n <= 0 || (n == 1 && call.call().replaced == nullptr)) return {1, 1, 1};
  if (call.has("isuppz")) return {(complex ? 2 : 26) * n, 24 * n, 10 * n};
  if (call.has("ifail")) return {n == 1 ? 1 : (complex ? 2 : 8) * n, 1, 1};
  if (!call.has("liwork")) return {(complex ? 2 : 3) * n - 1, 1, 1};
  if (n == 1) return {1, 1, 1};
  if (!call.vectors()) return {(complex ? 1 : 2) * n + 1, n, 1};
  return {complex ? 2 * n + n * n : 1 + 6 * n + 2 * n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n};
}

std::vector<WorkArray> work_arrays(const Arguments& call) {
  const auto [work, rwork, iwork] = least_sizes(call);
  std::vector<WorkArray> all{{"work", "lwork", work}, {"rwork", "lrwork", rwork}, {"iwork", "liwork", iwork}};
  std::erase_if(all, [&](const WorkArray& array) { return !call.has(array.length); });
  return all;
}

bool is_two_stage(const Arguments& call) {
  return std::string_view(call.routine()).find("_2stage") != std::string_view::npos;
}

}  // namespace

const char* first_illegal(const Arguments& call) {
  const auto none_of = [](std::string_view letters, char letter) {
    return letters.find(letter) == letters.npos;
  };
  const Index n = call.n(), least_ld = std::max<Index>(n, 1);
  if (call.integer("itype", 1) < 1 || call.integer("itype", 1) > 3) return "itype";
  if (none_of(is_two_stage(call) && !call.is_magma() ? "N" : "NV", call.letter("jobz"))) return "jobz";
  if (none_of("AVI", call.range())) return "range";
  if (none_of("LU", call.letter("uplo"))) return "uplo";
  if (n < 0) return "n";
  if (call.integer("lda") < least_ld) return "lda";
  if (call.integer("ldb", least_ld) < least_ld) return "ldb";
  if (call.range() == 'V' && n > 0 && !(call.real("vl") < call.real("vu"))) return "vu";
  if (call.range() == 'I') {
    const Index il = call.integer("il"), iu = call.integer("iu");
    if (il < 1 || il > least_ld) return "il";
    if (iu < std::min(n, il) || iu > n) return "iu";
  }
  return call.integer("ldz", least_ld) < (call.vectors() ? least_ld : 1) ? "ldz" : nullptr;
}

const char* first_short_length(const Arguments& call) {
  for (const WorkArray& array : work_arrays(call)) {
    if (array.is_countable() && call.integer(array.length) < array.least) return array.length;
  }
  return nullptr;
}

bool work_is_countable(const Arguments& call) {
  return std::ranges::all_of(work_arrays(call), &WorkArray::is_countable);
}

void report_sizes(const Arguments& call) {
  for (const WorkArray& array : work_arrays(call)) {
    if (call.is_query() || call.integer(array.length) > 0)
      call.report_size(array.name, array.is_countable() ? array.least : 1);
  }
}

bool has_tuned_workspace(const Arguments& call) { return call.is_magma() || is_two_stage(call); }

}  // namespace eig::compat
