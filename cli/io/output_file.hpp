// A file that appears under its name only when it is complete.
#pragma once

#include "io/file.hpp"

namespace eig::io {

// Returns whether what is written to `path` would mix with what the program prints.
bool is_standard_output(const std::filesystem::path& path);

// The file is written beside its target without a name, so that even a kill leaves nothing. If the file
// system cannot do that, it is called eigmg-NUMBER.partial meanwhile. A device or pipe is written directly.
class OutputFile {
 public:
  enum class Draft { nameless, named };

  // Throws invalid_argument if the file cannot be made.
  explicit OutputFile(const std::filesystem::path& path, Draft draft = Draft::nameless);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Returns whether committing would replace the file at `path`, under whatever name. "-" is standard input.
  [[nodiscard]] bool replaces(const std::filesystem::path& path) const;
  // Returns whether this is a device or a pipe, which takes append() alone.
  [[nodiscard]] bool is_stream() const { return stream_; }
  // Returns the file, to write in any order and to read back. It must not be a stream.
  [[nodiscard]] const File& file() const { return file_; }
  // Returns a path that leads to the draft. Other processes can use it only if the draft is named.
  [[nodiscard]] std::filesystem::path draft_path() const {
    return draft_.empty() ? file_.path() : draft_.string();
  }
  [[nodiscard]] const std::filesystem::path& target() const { return target_; }

  // Reserves disk space for a file of this size, or throws disk_space.
  void reserve(Index bytes) const;
  // Takes the file at `path` as the draft, under a second name, before any append(). Returns false if the
  // file has one already, or lies on another file system.
  bool adopt(const std::filesystem::path& path);
  void append(std::string_view bytes);
  // Puts all that was written on the disk, and frees the space past what was appended or `kept`.
  // A stream is closed, so that its reader can go on to the next.
  void flush(Index kept = 0);
  // Gives the file its name. flush() must come first.
  void commit();

  // A signal handler calls this before the process ends.
  static void remove_named_drafts() noexcept;

 private:
  [[nodiscard]] std::filesystem::path new_draft_name() const;
  void name_draft(const std::filesystem::path& name);
  void remove_draft() const;

  // `target_` has its symbolic links resolved, so that they stay.
  std::filesystem::path target_, draft_;
  std::string name_;
  bool stream_ = false;
  File file_;
  Index appended_ = 0;
};

}  // namespace eig::io
