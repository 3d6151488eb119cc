// Passing numbers between the thread blocks of one launch, with the latency of one store and one load.
//
// Each 64-bit word of a letter holds 32 bits of the number and a tag. So a reader that finds the tag that it
// expects in every word has the whole number, and needs no fence. Letters start as zeros, which no tag is.
#pragma once

#include "core/scalar.hpp"
#include "device/cuda/intrinsics.cuh"

namespace eig::impl {

// A letter takes the memory of two entries.
template <class T>
class Letter {
 public:
  __device__ __forceinline__ void post(T x, int tag) {
    unsigned parts[kWords];
    memcpy(parts, &x, sizeof x);
    std::uint64_t words[kWords];
#pragma unroll
    for (int k = 0; k < kWords; ++k) words[k] = static_cast<std::uint64_t>(tag) << 32 | parts[k];
    store_relaxed(words_, words);
  }

  // Returns a copy of the letter as it is now.
  __device__ __forceinline__ Letter look() const {
    Letter copy;
    load_relaxed(words_, copy.words_);
    return copy;
  }

  // These two read such a copy.
  __device__ __forceinline__ bool has(int tag) const {
    bool has_tag = true;
#pragma unroll
    for (int k = 0; k < kWords; ++k) has_tag &= static_cast<int>(words_[k] >> 32) == tag;
    return has_tag;
  }
  __device__ __forceinline__ T number() const {
    unsigned parts[kWords];
#pragma unroll
    for (int k = 0; k < kWords; ++k) parts[k] = static_cast<unsigned>(words_[k]);
    T x;
    memcpy(&x, parts, sizeof x);
    return x;
  }

  __device__ __forceinline__ T collect(int tag) const {
    Letter copy = look();
    while (!copy.has(tag)) copy = look();
    return copy.number();
  }

 private:
  static constexpr int kWords = sizeof(T) / 4;

  std::uint64_t words_[kWords];
};

}  // namespace eig::impl
