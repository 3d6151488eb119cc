// Column-major arrays in host memory, whose untouched pages cost nothing.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>

#include "eig/error.hpp"

namespace eig::io {

struct Shape {
  Index rows = 0, columns = 0;
  Index ld = 0;  // 0 stands for `rows`.
};

// With `later`, making sure that the pages fit is left to whoever writes them.
enum class Use { all, later };

// Maps zeroed pages. Throws host_memory, naming `what`, if they cannot fit.
std::shared_ptr<void> map_array(Shape shape, Index entry_bytes, const std::string& what, Use use);

// Calls body(first, last) on pieces of [0, columns), on as many cores as pay for columns `rows` long.
void for_columns(Index rows, Index columns, const std::function<void(Index, Index)>& body);

// An array starts as zeros. Its copies share the entries.
template <class T>
class HostArray {
 public:
  HostArray(Shape shape, const std::string& what, Use use = Use::all)
      : shape_{shape.rows, shape.columns, std::max({shape.ld, shape.rows, Index{1}})},
        memory_(map_array(shape_, sizeof(T), what, use)) {}

  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index columns() const { return shape_.columns; }
  [[nodiscard]] Index ld() const { return shape_.ld; }
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  T& operator()(Index i, Index j) const { return data()[i + j * shape_.ld]; }

 private:
  Shape shape_;
  std::shared_ptr<void> memory_;
};

}  // namespace eig::io
