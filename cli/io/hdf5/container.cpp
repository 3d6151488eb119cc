#include "io/hdf5/container.hpp"

#include <algorithm>

namespace eig::io::hdf5 {

using impl::concatenate;

namespace {

constexpr std::size_t kMostListed = 12;

}  // namespace

Container::Container(const std::filesystem::path& path, std::string name, Mode mode, Index user_bytes)
    : name_(std::move(name)), mode_(mode) {
  // The library's own clean-up at exit crashes on a file that it has failed to close.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  // The usual driver cannot open a file that has no name.
  if (path.string().starts_with(kDescriptorFolder)) check(H5Pset_fapl_stdio(access));
  if (mode == Mode::create) {
    const Handle creation = own(H5Pcreate(H5P_FILE_CREATE));
    check(H5Pset_userblock(creation, static_cast<hsize_t>(user_bytes)));
    file_ = own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access));
  } else {
    file_ = own(H5Fopen(path.c_str(), mode == Mode::read ? H5F_ACC_RDONLY : H5F_ACC_RDWR, access));
  }
}

void Container::close() { check(H5Fclose(file_.release())); }

void Container::fail_in_library() const {
  std::string reason;
  // The innermost error is the most specific, except that a search for a plug-in hides the real one.
  const auto keep = [](unsigned, const H5E_error2_t* error, void* to) -> herr_t {
    if (error->desc != nullptr && error->maj_num != H5E_PLUGIN) *static_cast<std::string*>(to) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &reason);
  if (reason.find("unable to lock") != reason.npos) refuse("another program has the file open for writing");
  if (mode_ == Mode::read) refuse("libhdf5 cannot read it: ", reason);
  impl::fail(ErrorCode::io, name_, ": libhdf5 cannot write it: ", reason);
}

bool Container::has_attribute(hid_t object, const char* attribute) const {
  return check(H5Aexists(object, attribute)) > 0;
}

std::vector<hsize_t> Container::shape(hid_t dataset) const {
  const Handle space = own(H5Dget_space(dataset));
  std::vector<hsize_t> extents(static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(space))));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return extents;
}

Handle Container::memory_type(Precision precision, const char* real, const char* imaginary) const {
  const hid_t part = is_single(precision) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  if (!is_complex(precision)) return own(H5Tcopy(part));
  const std::size_t bytes = H5Tget_size(part);
  Handle pair = own(H5Tcreate(H5T_COMPOUND, 2 * bytes));
  check(H5Tinsert(pair, real, 0, part));
  check(H5Tinsert(pair, imaginary, bytes, part));
  return pair;
}

std::vector<std::string> Container::datasets() const {
  const auto keep = [](hid_t root, const char* name, const H5O_info_t* object, void* to) -> herr_t {
    // MATLAB keeps the parts of cells and objects under these names.
    const std::string path = concatenate('/', name);
    if (path.starts_with("/#refs#") || path.starts_with("/#subsystem#")) return 0;
    if (object->type == H5O_TYPE_DATASET || H5Aexists_by_name(root, name, "MATLAB_sparse", H5P_DEFAULT) > 0)
      static_cast<std::vector<std::string>*>(to)->push_back(path);
    return 0;
  };
  std::vector<std::string> names;
  check(H5Ovisit(file_, H5_INDEX_NAME, H5_ITER_INC, keep, &names));
  return names;
}

// A stack of matrices and a sparse matrix count too, since they may be what the user means.
bool Container::is_square(const std::string& name) const {
  const Handle object = own(H5Oopen(file_, name.c_str(), H5P_DEFAULT));
  if (H5Iget_type(object) != H5I_DATASET) return true;
  const std::vector<hsize_t> extents = shape(object);
  return std::ranges::adjacent_find(extents, [](hsize_t a, hsize_t b) { return a == b && a > 1; }) !=
         extents.end();
}

std::string Container::obvious_among(const std::vector<std::string>& names) const {
  std::vector<std::string> square = names;
  if (names.size() > 1) std::erase_if(square, [this](const std::string& name) { return !is_square(name); });
  return square.size() == 1 ? square[0] : "";
}

std::string Container::describe(std::vector<std::string> names) const {
  if (names.empty()) return "it holds no dataset";
  std::stable_partition(names.begin(), names.end(),
                        [this](const std::string& name) { return is_square(name); });
  std::string text = "it holds ";
  for (std::size_t k = 0; k < std::min(names.size(), kMostListed); ++k) {
    const Handle object = own(H5Oopen(file_, names[k].c_str(), H5P_DEFAULT));
    std::string sizes = "sparse";
    if (H5Iget_type(object) == H5I_DATASET) {
      std::vector<hsize_t> extents = shape(object);
      if (has_attribute(object, kMatlabClass)) std::ranges::reverse(extents);
      sizes = extents.empty() ? "scalar" : "";
      for (const hsize_t extent : extents) sizes += concatenate(sizes.empty() ? "" : " x ", extent);
    }
    text += concatenate(k > 0 ? ", " : "", names[k], " (", sizes, ")");
  }
  return names.size() > kMostListed ? concatenate(text, " and ", names.size() - kMostListed, " more") : text;
}

}  // namespace eig::io::hdf5
