// The small part of a checkpoint: named arrays, which are stored together as one file.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace eig::impl {

// A name is a group, a dot, and more. Copies of a Records share their arrays.
class Records {
 public:
  static constexpr int kVersion = 1;

  // Returns a record's bytes, or null.
  [[nodiscard]] const std::string* find(const std::string& name) const;

  template <class T>
  void put(const std::string& name, std::span<const T> entries) {
    all_[name] = std::make_shared<const std::string>(reinterpret_cast<const char*>(entries.data()),
                                                     entries.size_bytes());
  }
  template <class T>
  void put_value(const std::string& name, T value) {
    put<T>(name, {&value, 1});
  }
  void erase_group(const std::string& group);

  // Returns the files that belong to these records. Each is named by a record that ends in ".file".
  [[nodiscard]] std::vector<std::string> files() const;

  [[nodiscard]] std::string encode() const;
  // These return nothing for damaged bytes. Only the second tests the checksum.
  static std::optional<int> version_of(const std::string& bytes);
  static std::optional<Records> decode(const std::string& bytes);

 private:
  std::map<std::string, std::shared_ptr<const std::string>> all_;
};

}  // namespace eig::impl
