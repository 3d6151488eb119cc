#include "io/raw_entries.hpp"

namespace eig::io {

namespace {

class DenseEntries final : public RawEntries {
 public:
  DenseEntries(std::shared_ptr<const Store> store, const Dtype& dtype, Index length, Index offset)
      : RawEntries(dtype), store_(std::move(store)), length_(length), offset_(offset) {}

  void read(Index line, Range part, void* to) const override {
    const Index bytes = dtype().bytes;
    store_->read(offset_ + (line * length_ + part.begin) * bytes, to, part.size() * bytes);
  }

 private:
  std::shared_ptr<const Store> store_;
  Index length_, offset_;
};

}  // namespace

std::unique_ptr<RawEntries> dense_entries(std::shared_ptr<const Store> store, const Dtype& dtype,
                                          Index length, Index offset) {
  return std::make_unique<DenseEntries>(std::move(store), dtype, length, offset);
}

}  // namespace eig::io
