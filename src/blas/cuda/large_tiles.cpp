#include "blas/cuda/large_tiles.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <cstdint>

#include "blas/cuda/operation.hpp"

namespace eig::impl {

namespace {

// With fewer entries than the second, the last wave of tiles would leave too much of the card idle.
constexpr Index kLeastSize = 512, kLeastEntries = Index{12} << 20;
constexpr std::uint32_t kAlignment = 16;
constexpr int kMostOffers = 16;

bool suits(const Gpu& gpu, const Gemm<double>& product) {
  const auto& [alpha, a, b, beta, c] = product;
  if (!gpu.traits->gains_from_large_tiles || c.rows * c.columns < kLeastEntries) return false;
  if (std::min({c.rows, c.columns, a.columns()}) < kLeastSize) return false;
  for (const double* data : {a.matrix.data, b.matrix.data, c.data}) {
    if (reinterpret_cast<std::uintptr_t>(data) % kAlignment != 0) return false;
  }
  // Another mode turns emulation on, or holds it off against the environment.
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
  check(cublasGetMathMode(gpu.blas, &mode), "cublasGetMathMode");
  return mode == CUBLAS_DEFAULT_MATH;
}

cublasLtMatrixLayoutOpaque_t layout_of(Matrix<double> x) {
  cublasLtMatrixLayoutOpaque_t layout{};
  check(cublasLtMatrixLayoutInit(&layout, CUDA_R_64F, static_cast<std::uint64_t>(x.rows),
                                 static_cast<std::uint64_t>(x.columns), x.ld),
        "cublasLtMatrixLayoutInit");
  return layout;
}

cublasLtMatmulDescOpaque_t description_of(const Gemm<double>& product) {
  cublasLtMatmulDescOpaque_t description{};
  check(cublasLtMatmulDescInit(&description, CUBLAS_COMPUTE_64F, CUDA_R_64F), "cublasLtMatmulDescInit");
  for (const auto& [side, value] : {std::pair{CUBLASLT_MATMUL_DESC_TRANSA, operation(product.a)},
                                    {CUBLASLT_MATMUL_DESC_TRANSB, operation(product.b)}})
    check(cublasLtMatmulDescSetAttribute(&description, side, &value, sizeof value),
          "cublasLtMatmulDescSetAttribute");
  return description;
}

// It allows no workspace.
cublasLtMatmulPreferenceOpaque_t make_preference() {
  cublasLtMatmulPreferenceOpaque_t preference{};
  check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
  for (const auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    check(cublasLtMatmulPreferenceSetAttribute(&preference, operand, &kAlignment, sizeof kAlignment),
          "cublasLtMatmulPreferenceSetAttribute");
  return preference;
}

std::uint32_t tile_of(const cublasLtMatmulHeuristicResult_t& offer) {
  std::uint32_t tile = 0;
  check(cublasLtMatmulAlgoConfigGetAttribute(&offer.algo, CUBLASLT_ALGO_CONFIG_TILE_ID, &tile, sizeof tile,
                                             nullptr),
        "cublasLtMatmulAlgoConfigGetAttribute");
  return tile;
}

}  // namespace

bool multiply_in_large_tiles(const Gpu& gpu, const Gemm<double>& product) {
  if (!suits(gpu, product)) return false;
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(gpu.blas);  // cuBLAS documents this cast.
  auto description = description_of(product);
  auto a = layout_of(product.a.matrix), b = layout_of(product.b.matrix), c = layout_of(product.c);
  auto preference = make_preference();
  std::array<cublasLtMatmulHeuristicResult_t, kMostOffers> offers{};
  int count = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle, &description, &a, &b, &c, &c, &preference, kMostOffers, offers.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  check(status, "cublasLtMatmulAlgoGetHeuristic");
  for (const cublasLtMatmulTile_t tile : {CUBLASLT_MATMUL_TILE_128x128, CUBLASLT_MATMUL_TILE_64x128}) {
    for (const cublasLtMatmulHeuristicResult_t& offer :
         std::span(offers.data(), static_cast<std::size_t>(count))) {
      if (offer.state != CUBLAS_STATUS_SUCCESS || tile_of(offer) != tile) continue;
      check(cublasLtMatmul(handle, &description, &product.alpha, product.a.matrix.data, &a,
                           product.b.matrix.data, &b, &product.beta, product.c.data, &c, product.c.data, &c,
                           &offer.algo, nullptr, 0, gpu.stream),
            "gemm");
      return true;
    }
  }
  return false;
}

}  // namespace eig::impl
