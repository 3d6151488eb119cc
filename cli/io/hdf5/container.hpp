// An HDF5 file that libhdf5 has open. Only one thread may call that library.
#pragma once

#include <hdf5.h>

#include "io/hdf5.hpp"

namespace eig::io::hdf5 {

// Owns an identifier of any kind. A negative one stands for nothing.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

// MATLAB gives each of its variables this attribute.
constexpr const char* kMatlabClass = "MATLAB_class";

class Container {
 public:
  enum class Mode { read, change, create };

  // A new file starts with `user_bytes` that libhdf5 leaves alone.
  Container(const std::filesystem::path& path, std::string name, Mode mode, Index user_bytes = 0);

  [[nodiscard]] hid_t id() const { return file_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Closes the file, and throws if it could not be written. Its objects must have been closed.
  void close();

  // These take the result of a call to libhdf5, and throw with that library's reason if it is negative.
  template <class Result>
  Result check(Result result) const {  // NOLINT(modernize-use-nodiscard)
    if (result < 0) fail_in_library();
    return result;
  }
  [[nodiscard]] Handle own(hid_t id) const { return Handle(check(id)); }

  [[nodiscard]] bool has_attribute(hid_t object, const char* attribute) const;
  // Returns the extents of a dataset, the slowest first.
  [[nodiscard]] std::vector<hsize_t> shape(hid_t dataset) const;
  // Returns the type in which a precision lies in memory, with these names for the parts of a complex one.
  [[nodiscard]] Handle memory_type(Precision precision, const char* real, const char* imaginary) const;

  // Returns the names of all datasets, and of MATLAB's sparse matrices.
  [[nodiscard]] std::vector<std::string> datasets() const;
  // Returns the only square one of these, or else the only one, or else "".
  [[nodiscard]] std::string obvious_among(const std::vector<std::string>& names) const;
  // Returns a sentence's worth of these names with their shapes.
  [[nodiscard]] std::string describe(std::vector<std::string> names) const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    impl::fail(ErrorCode::invalid_argument, name_, ": ", parts...);
  }

 private:
  [[noreturn]] void fail_in_library() const;
  [[nodiscard]] bool is_square(const std::string& name) const;

  std::string name_;
  Mode mode_;
  Handle file_;
};

}  // namespace eig::io::hdf5
