// What a solver whose ranks are processes must settle before any work: that all ask for the same.
#pragma once

#include "backend/by_type.hpp"
#include "core/error.hpp"
#include "driver/details.hpp"

namespace eig::impl {

// Runs `work`; if the ranks are processes, so that it fails on all of them or on none.
void together(const Options::Details& options, const std::function<void()>& work);

// Collective, if the ranks are processes.
bool holds_for_all(const Options::Details& options, bool holds);

// Collective, for processes.
void require_same_options(const Options::Details& options);

// One of the caller's matrices, apart from its type.
struct Argument {
  std::string name;
  Place place;
  Index rows, columns, ld;
  const void* data;
  std::optional<BlockCyclic> layout;
  std::optional<Triangle> triangle;  // None for an output.
};

// The arguments of a call.
class Signature {
 public:
  template <Scalar T>
  Signature(const char* call, const Input<T>& a)
      : lines_(concatenate("call = ", call, "\nprecision = ", by_type<Own<T>>('s', 'd', 'c', 'z'),
                           "\nn = ", a.size(), '\n')),
        n_(a.size()) {
    add("A", a, n_);
    if (a.details().metric)
      add(concatenate("B of form ", static_cast<int>(a.details().form)), *a.details().metric, n_);
  }

  template <Scalar T>
  Signature& add(const std::string& name, const Input<T>& matrix, Index columns) {
    const auto& in = matrix.details();
    arguments_.push_back({name, in.place, in.n, columns, in.ld, in.data, in.layout, in.triangle});
    return in.original ? add("the original of " + name, *in.original, columns) : *this;
  }

  template <Scalar T>
  Signature& add(const Output<T>& u) {
    const auto& out = u.details();
    arguments_.push_back({"U", out.place, n_, out.columns, out.ld, out.data, out.layout, std::nullopt});
    wants_factor_ = out.factor.has_value();
    return *this;
  }

  // Collective, if the ranks are processes. Refuses what these ranks cannot do.
  void admit(const Options::Details& options) const;

 private:
  std::string lines_;
  Index n_;
  std::vector<Argument> arguments_;
  bool wants_factor_ = false;
};

}  // namespace eig::impl
