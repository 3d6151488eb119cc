// One call of a driver, with its arguments under LAPACK's names. The names that a routine has say what it
// does.
#pragma once

#include <complex>

#include "compat/entry.h"
#include "eig/eig.hpp"

namespace eig::compat {

template <class T>
using Real = decltype(std::real(T{}));

class Arguments {
 public:
  explicit Arguments(const eigmg_call& call) : call_(call) {}

  [[nodiscard]] const eigmg_call& call() const { return call_; }
  [[nodiscard]] const char* routine() const { return call_.routine->name; }
  [[nodiscard]] bool is_magma() const {
    return call_.routine->dialect == EIGMG_MAGMA || call_.routine->dialect == EIGMG_MAGMA_FORTRAN;
  }
  [[nodiscard]] bool is_single() const { return call_.routine->type == 's' || call_.routine->type == 'c'; }
  [[nodiscard]] bool is_complex() const { return call_.routine->type == 'c' || call_.routine->type == 'z'; }

  [[nodiscard]] int place(const char* name) const { return eigmg_place(call_.routine->signature, name); }
  [[nodiscard]] bool has(const char* name) const { return place(name) >= 0; }

  // These return null, or `absent`, for an argument that the routine does not have.
  template <class T = void>
  [[nodiscard]] T* array(const char* name) const {
    return has(name) ? static_cast<T*>(call_.arguments[place(name)]) : nullptr;
  }
  [[nodiscard]] Index integer(const char* name, Index absent = 0) const;
  [[nodiscard]] double real(const char* name) const;
  // Returns a capital, or '?' for a constant of MAGMA's or cuSOLVER's that has no letter.
  [[nodiscard]] char letter(const char* name, char absent = 0) const;

  // These do nothing for an argument that the routine does not have.
  void set_integer(const char* name, Index value, Index at = 0) const;
  void fill_integers(const char* name, Index count, Index value) const;
  void fill_reals(const char* name, Index count, double value) const;
  // Puts a size at the start of work, rwork or iwork, rounded up if need be.
  void report_size(const char* name, Index size) const;

  [[nodiscard]] Index n() const { return integer("n"); }
  [[nodiscard]] bool vectors() const { return letter("jobz") == 'V'; }
  [[nodiscard]] char range() const { return letter("range", 'A'); }
  [[nodiscard]] Triangle triangle() const {
    return letter("uplo") == 'U' ? Triangle::upper : Triangle::lower;
  }
  [[nodiscard]] bool is_query() const {
    return integer("lwork") == -1 || integer("lrwork") == -1 || integer("liwork") == -1;
  }
  // Returns how many eigenvectors the caller has room for.
  [[nodiscard]] Index room() const { return range() == 'I' ? integer("iu") - integer("il") + 1 : n(); }
  void select_in(Options& options) const;

  // Returns one of the program's own functions, or throws.
  template <class Function>
  [[nodiscard]] Function* function(const std::string& name) const {
    void* const found = call_.find(name.c_str());
    if (found == nullptr)
      throw Error(ErrorCode::communication,
                  "the program does not export " + name + "; link it with -Wl,-u," + name);
    return reinterpret_cast<Function*>(found);
  }

  // Returns body(T{}) for the routine's type.
  template <class Body>
  auto with_type(Body body) const {
    if (is_complex()) return is_single() ? body(std::complex<float>()) : body(std::complex<double>());
    return is_single() ? body(float{}) : body(double{});
  }

 private:
  const eigmg_call& call_;
};

}  // namespace eig::compat
