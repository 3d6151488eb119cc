#include "compat/solver/arguments.hpp"

#include <algorithm>
#include <cmath>

#include "eig/magma/magma_v2.h"

namespace eig::compat {

namespace {

template <class R>
R rounded_up(Index size) {
  const auto nearest = static_cast<R>(size);
  return static_cast<Index>(nearest) < size ? std::nextafter(nearest, 2 * nearest) : nearest;
}

char letter_of(int constant) {
  constexpr std::pair<int, char> kLetters[] = {{MagmaUpper, 'U'}, {MagmaLower, 'L'},    {MagmaNoVec, 'N'},
                                               {MagmaVec, 'V'},   {MagmaRangeAll, 'A'}, {MagmaRangeV, 'V'},
                                               {MagmaRangeI, 'I'}};
  const auto* const found = std::ranges::find(kLetters, constant, &std::pair<int, char>::first);
  return found != std::end(kLetters) ? found->second : '?';
}

// cuSOLVER numbers each kind of constant by itself, and its ranges from 1001.
char cusolver_letter_of(std::string_view name, Index constant) {
  const std::string_view letters = name == "jobz" ? "NV" : name == "uplo" ? "LU" : "AIV";
  const auto place = static_cast<std::size_t>(name == "range" ? constant - 1001 : constant);
  return place < letters.size() ? letters[place] : '?';
}

}  // namespace

Index Arguments::integer(const char* name, Index absent) const {
  if (!has(name)) return absent;
  return call_.routine->integer_bytes == sizeof(std::int64_t) ? *array<std::int64_t>(name)
                                                              : *array<std::int32_t>(name);
}

double Arguments::real(const char* name) const {
  return is_single() ? *array<float>(name) : *array<double>(name);
}

char Arguments::letter(const char* name, char absent) const {
  if (!has(name)) return absent;
  if (call_.routine->dialect == EIGMG_MAGMA) return letter_of(*array<int>(name));
  if (call_.routine->dialect == EIGMG_CUSOLVER) return cusolver_letter_of(name, *array<int>(name));
  const char given = *array<char>(name);
  return given >= 'a' && given <= 'z' ? static_cast<char>(given - 'a' + 'A') : given;
}

void Arguments::set_integer(const char* name, Index value, Index at) const {
  if (array(name) == nullptr) return;
  if (call_.routine->integer_bytes == sizeof(std::int64_t)) {
    array<std::int64_t>(name)[at] = value;
  } else {
    array<std::int32_t>(name)[at] = static_cast<std::int32_t>(value);
  }
}

void Arguments::fill_integers(const char* name, Index count, Index value) const {
  for (Index k = 0; k < count && has(name); ++k) set_integer(name, value, k);
}

void Arguments::fill_reals(const char* name, Index count, double value) const {
  if (array(name) == nullptr) return;
  is_single() ? void(std::fill_n(array<float>(name), count, static_cast<float>(value)))
              : void(std::fill_n(array<double>(name), count, value));
}

void Arguments::report_size(const char* name, Index size) const {
  const std::string_view which = name;
  if (which == "iwork") return set_integer(name, size);
  if (which == "work" && is_complex()) fill_reals(name, 2, 0);
  fill_reals(name, 1, is_single() ? rounded_up<float>(size) : rounded_up<double>(size));
}

// MAGMA keeps an eigenvalue that equals vl, and LAPACK does not.
void Arguments::select_in(Options& options) const {
  if (range() == 'I') options.select_indices(integer("il") - 1, integer("iu"));
  if (range() == 'V')
    options.select_values(is_magma() ? std::nextafter(real("vl"), -HUGE_VAL) : real("vl"), real("vu"));
}

}  // namespace eig::compat
