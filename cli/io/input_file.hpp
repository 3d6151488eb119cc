// A file read once from start to end, gzipped or not.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "io/store.hpp"

struct gzFile_s;

namespace eig::io {

// A file that cannot be opened, or whose content is wrong, is an invalid_argument error that starts with its
// name.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path,
                     std::shared_ptr<FileBudget> file_budget = std::make_shared<FileBudget>());

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::shared_ptr<FileBudget>& file_budget() const { return file_budget_; }
  // These return the number of the line that was read last, and of the bytes that have been taken.
  [[nodiscard]] Index line() const { return line_; }
  [[nodiscard]] Index position() const { return taken_; }
  // Returns the same file for reading at offsets, unless it is gzipped or a pipe.
  [[nodiscard]] std::optional<File> random_access() const;

  // These return the next `count` bytes, or fewer at the end. Like a line, they last until the next call.
  std::string_view peek(Index count);
  std::string_view take(Index count);
  // Returns a line without its ending, which is LF, CRLF or CR, or nothing at the end of the file.
  std::optional<std::string_view> next_line();
  // Copies what is left to the start of a store, and returns its length.
  Index copy_to(Store& store);
  // Reads to the end, where gzip keeps its checksum.
  void finish();

  // Returns an upper bound on the bytes that are left, without reading them.
  [[nodiscard]] Index most_bytes_left() const { return most_bytes_ - taken_; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    impl::fail(ErrorCode::invalid_argument, name_, ": ", parts...);
  }
  // Works as refuse(), and also names the line that was read last.
  template <class... Parts>
  [[noreturn]] void refuse_line(const Parts&... parts) const {
    impl::fail(ErrorCode::invalid_argument, name_, ", line ", line_, ": ", parts...);
  }

 private:
  // Returns false at the end of the file.
  bool read_more();
  // Reads up to one chunk, and returns its length.
  Index read_chunk(char* to);

  std::string name_;
  std::shared_ptr<FileBudget> file_budget_;
  File raw_;
  std::optional<Index> raw_bytes_;  // It is unknown for a pipe.
  // This is null if zlib would mistake the file for a gzipped one.
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  // Bytes [start_, size) are read and not yet taken.
  std::vector<char> buffer_;
  std::size_t start_ = 0;
  Index most_bytes_ = std::numeric_limits<Index>::max(), fetched_ = 0, taken_ = 0, line_ = 0;
};

// Gives the name by which messages call an input.
std::string input_name(const std::filesystem::path& path);
// Returns a piece of a file in quotes, shortened and made printable for a message.
std::string quote(std::string_view text);

}  // namespace eig::io
