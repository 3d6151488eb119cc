// Makes room for datasets in a file. The caller writes their entries.
#include <algorithm>
#include <array>
#include <cstring>

#include "io/hdf5/container.hpp"

namespace eig::io {

using hdf5::Container, hdf5::Handle;

namespace {

// This attribute marks the datasets that this program wrote.
constexpr const char* kMark = "written_by_eigmg";
constexpr Index kMatlabHeaderBytes = 512;
constexpr std::size_t kLongestMatlabName = 63;

// Returns the object of that name, or nothing if the name is free.
Handle find_object(const Container& file, const std::string& name) {
  // A write through an external link would change the other file in place.
  const Handle access = file.own(H5Pcreate(H5P_LINK_ACCESS));
  const auto stay = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                       void*) -> herr_t { return -1; };
  file.check(H5Pset_elink_cb(access, stay, nullptr));
  for (std::size_t end = name.find('/', 1);; end = name.find('/', end + 1)) {
    const std::string path = name.substr(0, end);
    if (file.check(H5Lexists(file.id(), path.c_str(), access)) == 0) return Handle();
    Handle object(H5Oopen(file.id(), path.c_str(), access));
    if (object < 0) file.refuse("cannot write ", name, ": ", path, " is a link that leads out of the file");
    if (end == name.npos) return object;
    if (H5Iget_type(object) != H5I_GROUP) file.refuse("cannot write ", name, ": ", path, " is not a group");
  }
}

// Returns the dataset that the new one would replace, or nothing.
Handle find_replaced(const Container& file, const NewDataset& dataset) {
  Handle old = find_object(file, dataset.name);
  if (old < 0) return old;
  if (H5Iget_type(old) != H5I_DATASET)
    file.refuse(dataset.name, " is a group, which a dataset may not replace");
  if (!dataset.is_named && !file.has_attribute(old, kMark)) {
    file.refuse("it has its own dataset ", dataset.name, "; choose a name, as in ", file.name(), ":/NAME");
  }
  return old;
}

bool is_same_object(const Container& file, hid_t a, hid_t b) {
  H5O_info_t first{}, second{};
  file.check(H5Oget_info(a, &first));
  file.check(H5Oget_info(b, &second));
  return first.fileno == second.fileno && first.addr == second.addr;
}

bool is_matlab_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return name.size() <= kLongestMatlabName && std::ranges::all_of(name, is_allowed) &&
         std::isalpha(static_cast<unsigned char>(name.front())) != 0;
}

void set_attribute(const Container& file, hid_t object, const char* name, hid_t type, const void* value) {
  const Handle scalar = file.own(H5Screate(H5S_SCALAR));
  const Handle attribute = file.own(H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT));
  file.check(H5Awrite(attribute, type, value));
}

void set_flag(const Container& file, hid_t object, const char* name) {
  const unsigned char on = 1;
  set_attribute(file, object, name, H5T_NATIVE_UCHAR, &on);
}

Handle create_dataset(const Container& file, const std::string& name, hid_t type,
                      const std::vector<hsize_t>& shape) {
  const Handle space = file.own(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
  const Handle link = file.own(H5Pcreate(H5P_LINK_CREATE)),
               creation = file.own(H5Pcreate(H5P_DATASET_CREATE));
  file.check(H5Pset_create_intermediate_group(link, 1));
  file.check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  file.check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  Handle dataset = file.own(H5Dcreate2(file.id(), name.c_str(), type, space, link, creation, H5P_DEFAULT));
  set_flag(file, dataset, kMark);
  return dataset;
}

Handle create_plain(const Container& file, const NewDataset& dataset) {
  std::vector shape{static_cast<hsize_t>(dataset.rows)};
  if (dataset.columns) shape.push_back(static_cast<hsize_t>(*dataset.columns));
  return create_dataset(file, dataset.name, file.memory_type(dataset.precision, "r", "i"), shape);
}

Handle create_for_matlab(const Container& file, const NewDataset& dataset) {
  const auto rows = static_cast<hsize_t>(dataset.rows),
             columns = static_cast<hsize_t>(dataset.columns.value_or(1));
  Handle made;
  if (dataset.bytes() > 0) {
    made = create_dataset(file, dataset.name, file.memory_type(dataset.precision, "real", "imag"),
                          {columns, rows});
  } else {
    // MATLAB stores an empty array as the list of its extents.
    made = create_dataset(file, dataset.name, H5T_NATIVE_UINT64, {2});
    const std::array extents{rows, columns};
    file.check(H5Dwrite(made, H5T_NATIVE_HSIZE, H5S_ALL, H5S_ALL, H5P_DEFAULT, extents.data()));
    set_flag(file, made, "MATLAB_empty");
  }
  const char* const kind = is_single(dataset.precision) ? "single" : "double";
  const Handle text = file.own(H5Tcopy(H5T_C_S1));
  file.check(H5Tset_size(text, std::strlen(kind)));
  set_attribute(file, made, hdf5::kMatlabClass, text, kind);
  return made;
}

// The header is 116 bytes of text, 8 unused bytes, the version 0x0200, and a mark of the byte order.
void write_matlab_header(const std::filesystem::path& path) {
  std::string header = "MATLAB 7.3 MAT-file, written by eigmg, HDF5 schema 1.00 .";
  header.resize(116, ' ');
  header.append(9, '\0').append("\2IM");
  File::open(path, File::Access::write).write(0, header.data(), std::ssize(header));
}

}  // namespace

void require_writable(const Hdf5Target& file, const NewDataset& dataset,
                      const std::vector<std::string>& inputs) {
  if (file.is_matlab && !is_matlab_name(std::string_view(dataset.name).substr(1))) {
    impl::fail(ErrorCode::invalid_argument, file.name, ": MATLAB could not load ", dataset.name,
               "; the name of a variable is a letter, and then letters, digits or underscores");
  }
  if (file.is_new) return;
  const Container old(file.path, file.name, Container::Mode::read);
  const Handle replaced = find_replaced(old, dataset);
  if (replaced < 0) return;
  for (const std::string& input : inputs) {
    const std::string name = input.empty() ? old.obvious_among(old.datasets()) : input;
    const Handle read(H5Oopen(old.id(), name.c_str(), H5P_DEFAULT));
    if (read >= 0 && is_same_object(old, read, replaced))
      impl::fail(ErrorCode::invalid_argument, "an output would replace the input ", file.name, ':', name);
  }
}

std::vector<Index> make_datasets(const Hdf5Target& file, const std::vector<NewDataset>& datasets) {
  Container container(file.path, file.name, file.is_new ? Container::Mode::create : Container::Mode::change,
                      file.is_matlab ? kMatlabHeaderBytes : 0);
  // The old datasets go first, so that the new ones can take their space.
  for (const NewDataset& dataset : datasets) {
    if (find_replaced(container, dataset) >= 0)
      container.check(H5Ldelete(container.id(), dataset.name.c_str(), H5P_DEFAULT));
  }
  std::vector<Index> offsets;
  for (const NewDataset& dataset : datasets) {
    const Handle made =
        file.is_matlab ? create_for_matlab(container, dataset) : create_plain(container, dataset);
    offsets.push_back(dataset.bytes() > 0 ? container.check(static_cast<Index>(H5Dget_offset(made))) : 0);
  }
  container.close();
  if (file.is_new && file.is_matlab) write_matlab_header(file.path);
  return offsets;
}

}  // namespace eig::io
