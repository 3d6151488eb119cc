#include "io/cells.hpp"

namespace eig::io {

namespace {

class DenseCells final : public Cells {
 public:
  DenseCells(std::shared_ptr<const Store> store, const Encoding& encoding, Index length, Index offset)
      : Cells(encoding), store_(std::move(store)), length_(length), offset_(offset) {}

  void read(Index line, Range part, void* to) const override {
    const Index bytes = encoding().bytes;
    store_->read(offset_ + (line * length_ + part.begin) * bytes, to, part.size() * bytes);
  }

 private:
  std::shared_ptr<const Store> store_;
  Index length_, offset_;
};

}  // namespace

std::unique_ptr<Cells> dense_cells(std::shared_ptr<const Store> store, const Encoding& encoding, Index length,
                                   Index offset) {
  return std::make_unique<DenseCells>(std::move(store), encoding, length, offset);
}

}  // namespace eig::io
