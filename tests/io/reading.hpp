// Helpers that read a file, or find out why it is refused.
#pragma once

#include <zlib.h>

#include "support/catch.hpp"
#include "support/hermitian_file.hpp"
#include "support/scratch.hpp"

namespace eig::test {

using namespace io;
using namespace std::string_literals;
using Z = std::complex<double>;
using Columns = std::vector<Z>;
namespace fs = std::filesystem;

template <class T>
Columns entries(const HostArray<T>& a) {
  return {a.data(), a.data() + a.rows() * a.columns()};
}

inline std::shared_ptr<FileBudget> budget_of(Index memory, const Scratch& scratch) {
  return std::make_shared<FileBudget>(FileBudget{.memory = memory, .scratch = scratch / "."});
}

// The same in memory and through a scratch file.
inline Columns read_path(const fs::path& path) {
  const Scratch scratch;
  Columns found = entries(read_matrix<Z>(*open_matrix(path)));
  CHECK(entries(read_matrix<Z>(*open_matrix(path, budget_of(0, scratch)))) == found);
  return found;
}
inline Columns read_content(const std::string& content) { return read_path(Scratch().write("a", content)); }

// The message by which a file is refused as a Hermitian matrix; empty if it is not.
template <class T = Z>
std::string refusal(const fs::path& path, ErrorCode code = ErrorCode::invalid_argument) {
  try {
    read_hermitian<T>(*open_matrix(path));
    return "";
  } catch (const Error& error) {
    CHECK(error.code() == code);
    return error.what();
  }
}

template <class T = Z>
void check_refused(const std::string& content, const std::string& cause,
                   ErrorCode code = ErrorCode::invalid_argument) {
  const std::string message = refusal<T>(Scratch().write("a", content), code);
  CAPTURE(content.substr(0, 200), cause, message);
  CHECK(message.find(cause) != std::string::npos);
}

inline std::string gzipped(const std::string& content) {
  const Scratch scratch;
  gzFile file = gzopen((scratch / "z").c_str(), "wb");
  REQUIRE(gzwrite(file, content.data(), static_cast<unsigned>(content.size())) == std::ssize(content));
  REQUIRE(gzclose(file) == Z_OK);
  return file_content(scratch / "z");
}

}  // namespace eig::test
