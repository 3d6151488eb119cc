// A file's entries as it holds them, in lines that are its columns or its rows.
#pragma once

#include "core/views.hpp"
#include "io/dtype.hpp"
#include "io/store.hpp"

namespace eig::io {

using impl::Range;

// Several threads may read at once, in any order.
class RawEntries {
 public:
  explicit RawEntries(const Dtype& dtype) : dtype_(dtype) {}
  virtual ~RawEntries() = default;

  [[nodiscard]] const Dtype& dtype() const { return dtype_; }
  // Copies the bytes of a part of a line. What the file leaves out is zero.
  virtual void read(Index line, Range part, void* to) const = 0;
  // Returns true only if the part is all zeros, and that is known without reading it.
  [[nodiscard]] virtual bool is_blank(Index /*line*/, Range /*part*/) const { return false; }

 private:
  Dtype dtype_;
};

// Reads lines of `length` entries, one after the other from `offset` on.
std::unique_ptr<RawEntries> dense_entries(std::shared_ptr<const Store> store, const Dtype& dtype,
                                          Index length, Index offset = 0);

}  // namespace eig::io
