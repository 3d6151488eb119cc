#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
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
  most_bytes_ = status.st_size * (gzdirect(file_.get()) == 1 ? 1 : kBestCompression);
}

std::optional<File> InputFile::random_access() const {
  if (!raw_bytes_ || gzdirect(file_.get()) != 1) return std::nullopt;
  return raw_.duplicate();
}

bool InputFile::read_more() {
  if (gzeof(file_.get()) == 1) return false;
  buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(start_));
  start_ = 0;
  const std::size_t held = buffer_.size();
  buffer_.resize(held + kChunk);
  const int count = gzread(file_.get(), buffer_.data() + held, kChunk);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail(ErrorCode::io, name_, ": cannot read: ", std::strerror(errno));
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_BUF_ERROR) refuse("the gzip stream is truncated");
  if (status != Z_OK || count < 0) refuse("the gzip stream is corrupt");
  buffer_.resize(held + static_cast<std::size_t>(count));
  const double fraction = raw_bytes_ > 0 ? static_cast<double>(gzoffset(file_.get())) /
                                               static_cast<double>(raw_bytes_.value_or(1))
                                         : 0;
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
