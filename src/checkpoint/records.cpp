#include "checkpoint/records.hpp"

#include <bit>

#include "checkpoint/digest.hpp"

namespace eig::impl {

namespace {

static_assert(std::endian::native == std::endian::little, "a checkpoint's numbers are little-endian");

constexpr std::string_view kMagic = "eigmg checkpoint ";

std::string checksum_of(std::string_view bytes) {
  const Digest digest = digest_of_column(std::as_bytes(std::span(bytes)));
  return {reinterpret_cast<const char*>(&digest), sizeof digest};
}

}  // namespace

const std::string* Records::find(const std::string& name) const {
  const auto found = all_.find(name);
  return found == all_.end() ? nullptr : found->second.get();
}

void Records::erase_group(const std::string& group) {
  std::erase_if(all_, [&](const auto& record) { return record.first.starts_with(group + '.'); });
}

std::vector<std::string> Records::files() const {
  std::vector<std::string> names;
  for (const auto& [name, bytes] : all_) {
    if (name.ends_with(".file")) names.push_back(*bytes);
  }
  return names;
}

std::string Records::encode() const {
  std::string file = std::string(kMagic) + std::to_string(kVersion) + '\n';
  for (const auto& [name, bytes] : all_)
    file.append(name).append(" ").append(std::to_string(bytes->size())).append("\n").append(*bytes);
  return file.append(checksum_of(file));
}

std::optional<int> Records::version_of(const std::string& bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  return static_cast<int>(std::strtol(bytes.c_str() + kMagic.size(), nullptr, 10));
}

std::optional<Records> Records::decode(const std::string& bytes) {
  if (bytes.size() < kMagic.size() + sizeof(Digest)) return std::nullopt;
  std::string_view rest(bytes.data(), bytes.size() - sizeof(Digest));
  if (!bytes.ends_with(checksum_of(rest))) return std::nullopt;
  rest.remove_prefix(rest.find('\n') + 1);

  Records records;
  while (!rest.empty()) {
    const std::size_t blank = rest.find(' '), end = rest.find('\n');
    if (blank > end || end == std::string_view::npos) return std::nullopt;
    const std::size_t size = std::strtoull(rest.data() + blank, nullptr, 10);
    if (size > rest.size() - end - 1) return std::nullopt;
    records.put<char>(std::string(rest.substr(0, blank)), rest.substr(end + 1, size));
    rest.remove_prefix(end + 1 + size);
  }
  return records;
}

}  // namespace eig::impl
