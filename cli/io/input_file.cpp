#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace eig::io {

using namespace impl;

namespace {

constexpr unsigned kChunk = 1U << 16;
constexpr Index kLongestLine = Index{1} << 24;
// The most that deflate can compress.
constexpr Index kBestCompression = 1032;
constexpr std::size_t kLongestQuote = 60;

// zlib goes by two bytes, which one headerless array in 65536 starts with. A gzipped file goes on with the
// method 8, and with flags of which three are unused.
bool starts_like_gzip_by_chance(const File& file, Index bytes) {
  std::array<unsigned char, 4> start{};
  if (bytes >= std::ssize(start)) file.read(0, start.data(), std::ssize(start));
  return start[0] == 0x1F && start[1] == 0x8B && (start[2] != 8 || start[3] >= 32);
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, std::shared_ptr<FileBudget> file_budget)
    : name_(input_name(path)), file_budget_(std::move(file_budget)), file_(nullptr, gzclose) {
  const bool is_standard = path == kStandardStream;
  const int descriptor = is_standard ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse("cannot open: ", std::strerror(errno));
  raw_ = File(descriptor, "'" + name_ + "'");
  struct stat status {};
  if (fstat(descriptor, &status) != 0) raw_.fail_to("read");
  if (S_ISDIR(status.st_mode)) refuse("this is a directory");
  if (S_ISREG(status.st_mode)) file_budget_->inputs.emplace_back(raw_, is_standard ? "" : path, name_);
  file_.reset(gzdopen(dup(descriptor), "rb"));
  if (!file_) raw_.fail_to("open");
  gzbuffer(file_.get(), kChunk);
  // Standard input may be a file that has been read in part, and is then taken as a pipe.
  if (!S_ISREG(status.st_mode) || lseek(descriptor, 0, SEEK_CUR) != 0) return;
  raw_bytes_ = status.st_size;
  if (starts_like_gzip_by_chance(raw_, status.st_size)) file_.reset();
  most_bytes_ = status.st_size * (!file_ || gzdirect(file_.get()) == 1 ? 1 : kBestCompression);
}

std::optional<File> InputFile::random_access() const {
  if (!raw_bytes_ || (file_ && gzdirect(file_.get()) != 1)) return std::nullopt;
  return raw_.duplicate();
}

Index InputFile::read_chunk(char* to) {
  if (!file_) {
    const Index count = lesser(Index{kChunk}, most_bytes_ - fetched_);
    raw_.read(fetched_, to, count);
    fetched_ += count;
    return count;
  }
  const int count = gzread(file_.get(), to, kChunk);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail(ErrorCode::io, name_, ": cannot read: ", std::strerror(errno));
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_BUF_ERROR) refuse("the gzip stream is truncated");
  if (status != Z_OK || count < 0) refuse("the gzip stream is corrupt");
  fetched_ = gzoffset(file_.get());
  return count;
}

bool InputFile::read_more() {
  if (file_ && gzeof(file_.get()) == 1) return false;
  buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(start_));
  start_ = 0;
  const std::size_t held = buffer_.size();
  buffer_.resize(held + kChunk);
  const Index count = read_chunk(buffer_.data() + held);
  buffer_.resize(held + static_cast<std::size_t>(count));
  const double fraction =
      raw_bytes_ > 0 ? static_cast<double>(fetched_) / static_cast<double>(raw_bytes_.value_or(1)) : 0;
  file_budget_->report("reading " + name_, fraction);
  return count > 0;
}

std::string_view InputFile::peek(Index count) {
  const auto wanted = static_cast<std::size_t>(count);
  while (buffer_.size() - start_ < wanted && read_more()) {
  }
  return {buffer_.data() + start_, std::min(wanted, buffer_.size() - start_)};
}

std::string_view InputFile::take(Index count) {
  const std::string_view bytes = peek(count);
  start_ += bytes.size();
  taken_ += std::ssize(bytes);
  return bytes;
}

std::optional<std::string_view> InputFile::next_line() {
  if (peek(1).empty()) return std::nullopt;
  ++line_;
  for (Index window = 256; window <= kLongestLine; window *= 2) {
    // One byte past the window shows whether a CR at its edge has an LF.
    const std::string_view text = peek(window + 1);
    const Index length =
        std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
    if (length >= window) continue;
    const auto end = static_cast<std::size_t>(length);
    return take(lesser(length + (text.substr(end, 2) == "\r\n" ? 2 : 1), std::ssize(text))).substr(0, end);
  }
  refuse_line("a line must be shorter than ", format_bytes(kLongestLine));
}

Index InputFile::copy_to(Store& store) {
  Index done = 0;
  for (std::string_view piece; !(piece = take(kChunk)).empty(); done += std::ssize(piece))
    store.write(done, piece.data(), std::ssize(piece));
  return done;
}

void InputFile::finish() {
  while (!take(kChunk).empty()) {
  }
}

std::string input_name(const std::filesystem::path& path) {
  return path == kStandardStream ? "standard input" : path.string();
}

std::string quote(std::string_view text) {
  std::string shown(text.substr(0, kLongestQuote));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return c != '\t' && (c < ' ' || c > '~'); }, '?');
  return "'" + shown + (text.size() > kLongestQuote ? "...'" : "'");
}

}  // namespace eig::io
