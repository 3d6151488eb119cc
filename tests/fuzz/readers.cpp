// libFuzzer's entry to the readers; scripts/fuzz builds and runs it. A file must give a matrix or a refusal,
// and the same one in memory as through a scratch file.
#include <sys/mman.h>

#include <cstdlib>

#include "io/hermitian.hpp"

namespace {

using namespace eig;
using Z = std::complex<double>;

// Time and memory grow with the size in the header, which the programs first put to the solver's plan.
constexpr Index kLargestSize = 200;

// The bytes of the entries, or nothing.
std::optional<std::string> read(const std::string& path, Index memory, std::optional<Triangle> triangle,
                                const std::optional<io::Dtype>& raw) {
  try {
    const auto file =
        io::open_matrix(path, std::make_shared<io::FileBudget>(io::FileBudget{.memory = memory}),
                        {.triangle = triangle}, {.raw = raw});
    if (file->rows > kLargestSize || file->columns > kLargestSize) return std::nullopt;
    const io::StoredMatrix a = io::StoredMatrix(*file).by_columns();
    std::vector<Z> entries(static_cast<std::size_t>(a.rows * a.columns));
    a.read(Block<Z>{entries.data(), 0, 0, a.rows, a.columns, a.rows});
    if (a.rows == a.columns) io::require_hermitian(a, io::Precision::z, triangle);
    // -0 and 0 count as the same, and so do all NaNs.
    for (Z& x : entries) x = std::isnan(std::norm(x)) ? Z{-1} : x + Z{};
    return std::string(reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Z));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument && error.code() != ErrorCode::not_finite) throw;
    return std::nullopt;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const io::File file(memfd_create("input", 0), "the input");
  file.append(data, static_cast<Index>(size));
  const std::string path = "/proc/self/fd/" + std::to_string(file.descriptor());
  const std::optional<Triangle> triangle =
      size % 3 == 0 ? std::nullopt : std::optional(size % 3 == 1 ? Triangle::upper : Triangle::lower);
  const std::optional<io::Dtype> raw = size % 8 == 4 ? io::find_encoding("f4") : std::nullopt;
  const std::optional<std::string> in_memory = read(path, Index{1} << 24, triangle, raw);
  if (in_memory && read(path, 0, triangle, raw) != in_memory) std::abort();
  return 0;
}
