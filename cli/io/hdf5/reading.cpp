// A dataset as a matrix. One that is stored plainly is read where it lies, and any other is copied once.
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "io/hdf5/container.hpp"
#include "io/words.hpp"

namespace eig::io {

using namespace impl;
using hdf5::Container, hdf5::Handle;

namespace {

// A copy goes in tiles of whole chunks. libhdf5 takes memory for each chunk that one read touches.
constexpr Index kTileBytes = Index{2} << 20, kMostChunksInTile = 256;
// A compressed chunk is held as stored, as expanded and as our tile.
constexpr Index kCopiesOfChunk = 3;

constexpr std::pair<std::string_view, std::string_view> kPartNames[] = {
    {"r", "i"}, {"re", "im"}, {"real", "imag"}, {"real", "imaginary"}};

// libhdf5 needs a path and random access, so a stream is first copied to a scratch file.
File seekable(InputFile& file) {
  if (std::optional<File> plain = file.random_access()) return std::move(*plain);
  File copy = File::scratch(file.file_budget()->scratch);
  Store store(copy.duplicate());
  file.file_budget()->disk_taken += file.copy_to(store);
  return copy;
}

class Dataset final : public MatrixFile {
 public:
  Dataset(InputFile file, const std::string& dataset, const std::string& usual)
      : MatrixFile(file),
        file_(seekable(file)),
        path_(file.random_access() && file.name() != input_name(kStandardStream) ? name : file_.path()),
        container_(path_, name, Container::Mode::read) {
    open(dataset.empty() ? choose(usual) : dataset);
    read_type();
    read_shape();
    read_layout();
  }

  [[nodiscard]] Index copy_bytes() const override { return offset_ ? 0 : rows * columns * dtype_.bytes; }

  std::unique_ptr<RawEntries> load() override {
    const Index length = by_rows ? columns : rows;
    auto entries = offset_
                       ? dense_entries(std::make_shared<Store>(std::move(file_)), dtype_, length, *offset_)
                       : dense_entries(copy(), dtype_, length);
    dataset_ = Handle();
    container_.close();
    // What libhdf5 took for chunks goes back to the system, since the solver may fill the budget.
    H5garbage_collect();
    malloc_trim(0);
    return entries;
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(ErrorCode::invalid_argument, name, ": ", parts...);
  }

  std::string choose(const std::string& usual) {
    const std::vector<std::string> names = container_.datasets();
    if (std::ranges::count(names, usual) > 0) return usual;
    std::string obvious = container_.obvious_among(names);
    if (obvious.empty()) {
      refuse(container_.describe(names), names.empty() ? "" : "; choose one, as in " + name + ":/NAME");
    }
    if (names.size() > 1) skipped.push_back("the datasets other than " + obvious);
    return obvious;
  }

  void open(const std::string& dataset) {
    dataset_ = Handle(H5Oopen(container_.id(), dataset.c_str(), H5P_DEFAULT));
    const bool is_dataset = dataset_ >= 0 && H5Iget_type(dataset_) == H5I_DATASET;
    if (dataset_ >= 0 && !is_dataset && container_.has_attribute(dataset_, "MATLAB_sparse"))
      refuse(dataset, " is a sparse MATLAB matrix; save full() of it, or write it as Matrix Market");
    if (!is_dataset)
      refuse("there is no dataset ", dataset, "; ", container_.describe(container_.datasets()));
    name += ':' + dataset;
    if (container_.has_attribute(dataset_, "scale_factor") ||
        container_.has_attribute(dataset_, "add_offset"))
      refuse("the entries are packed with scale_factor or add_offset; save their values instead");
  }

  [[nodiscard]] std::string member_name(hid_t type, unsigned member) const {
    const std::unique_ptr<char, decltype(&H5free_memory)> text(H5Tget_member_name(type, member),
                                                               H5free_memory);
    return text ? text.get() : "";
  }

  void read_type() {
    stored_type_ = container_.own(H5Dget_type(dataset_));
    const bool complex = H5Tget_class(stored_type_) == H5T_COMPOUND;
    std::array<std::string, 2> parts;
    if (complex) {
      if (H5Tget_nmembers(stored_type_) == 2)
        parts = {member_name(stored_type_, 0), member_name(stored_type_, 1)};
      if (lower_case(parts[0]).starts_with('i')) std::swap(parts[0], parts[1]);
      const std::string real = lower_case(parts[0]), imaginary = lower_case(parts[1]);
      if (std::ranges::count(kPartNames, std::pair<std::string_view, std::string_view>(real, imaginary)) == 0)
        refuse("the entries are records, and not complex numbers with the fields r and i, or real and imag");
    }
    bool single = true;
    for (unsigned k = 0; k < (complex ? 2U : 1U); ++k) {
      const Handle part =
          container_.own(complex ? H5Tget_member_type(stored_type_, k) : H5Tcopy(stored_type_));
      const H5T_class_t kind = H5Tget_class(part);
      if (kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) refuse("the entries are not numbers");
      single &= kind == H5T_FLOAT && H5Tget_size(part) <= sizeof(float);
    }
    precision = make_precision(single, complex);
    dtype_ = dtype_of(precision);
    memory_type_ = container_.memory_type(precision, parts[0].c_str(), parts[1].c_str());
  }

  void read_shape() {
    const std::vector<hsize_t> shape = container_.shape(dataset_);
    if (shape.empty() || shape.size() > 2)
      refuse("the dataset has ", shape.size(), " dimensions, so it is neither a matrix nor a vector");
    Index bytes = 0;
    if (__builtin_mul_overflow(std::max<hsize_t>(shape.front(), 1), dtype_.bytes, &bytes) ||
        __builtin_mul_overflow(shape.size() == 2 ? shape[1] : 1, bytes, &bytes))
      refuse("the dataset claims more entries than can be counted");
    is_vector_ = shape.size() == 1;
    extents_ = {static_cast<Index>(shape[0]), is_vector_ ? 1 : static_cast<Index>(shape[1])};
    // MATLAB stores by columns, and so gives the extents in reverse.
    const bool is_matlab = container_.has_attribute(dataset_, hdf5::kMatlabClass);
    if (container_.has_attribute(dataset_, "MATLAB_empty")) refuse("the MATLAB array is empty");
    by_rows = !is_matlab;
    rows = extents_[is_matlab ? 1 : 0];
    columns = extents_[is_matlab ? 0 : 1];
  }

  void read_layout() {
    const Handle creation = container_.own(H5Dget_create_plist(dataset_));
    const H5D_layout_t layout = container_.check(H5Pget_layout(creation));
    // libhdf5 gives zeros, and no error, for a source that is missing.
    if (layout == H5D_VIRTUAL) refuse("this is a virtual dataset; copy it into an ordinary one");
    if (layout == H5D_CHUNKED) read_chunking(creation);
    // The chunks decide which way the lines of the copy run, so that its writes are long.
    turned_ = is_vector_ || chunk_[0] > chunk_[1];
    by_rows = by_rows != turned_;

    const haddr_t offset = H5Dget_offset(dataset_);
    H5D_space_status_t written{};
    container_.check(H5Dget_space_status(dataset_, &written));
    if (layout == H5D_CONTIGUOUS && written == H5D_SPACE_STATUS_ALLOCATED && offset != HADDR_UNDEF &&
        H5Tequal(stored_type_, memory_type_) > 0 && is_in_this_file()) {
      offset_ = static_cast<Index>(offset);
    }
  }

  // An external link leads to another file.
  [[nodiscard]] bool is_in_this_file() const {
    H5O_info_t own{}, root{};
    container_.check(H5Oget_info(dataset_, &own));
    container_.check(H5Oget_info(container_.id(), &root));
    return own.fileno == root.fileno;
  }

  void read_chunking(hid_t creation) {
    std::array<hsize_t, 2> chunk{1, 1};
    container_.check(H5Pget_chunk(creation, 2, chunk.data()));
    chunk_ = {static_cast<Index>(chunk[0]), static_cast<Index>(chunk[1])};
    const int filters = container_.check(H5Pget_nfilters(creation));
    for (unsigned k = 0; k < static_cast<unsigned>(filters); ++k) {
      std::array<char, 64> title{};
      const H5Z_filter_t filter = container_.check(
          H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, title.size() - 1, title.data(), nullptr));
      if (H5Zfilter_avail(filter) > 0) continue;
      refuse("libhdf5 lacks the filter ", filter, ", ", quote(title.data()),
             "; set HDF5_PLUGIN_PATH to the folder of its plug-in, or save the dataset with gzip");
    }
    const Index entry_bytes = greater(dtype_.bytes, static_cast<Index>(H5Tget_size(stored_type_)));
    const Index bytes = chunk_[0] * chunk_[1] * entry_bytes;
    if (bytes <= kTileBytes) return;
    // A chunk without filters can be read in parts.
    if (filters == 0) {
      chunk_ = {1, lesser(chunk_[1], kTileBytes / entry_bytes)};
    } else if (const Index room = file_budget->memory_before_solve(); kCopiesOfChunk * bytes > room) {
      fail_for_memory(ErrorCode::host_memory, "on the host to expand a chunk of " + name,
                      kCopiesOfChunk * bytes, room,
                      "raise --host-memory, or make the chunks smaller with h5repack");
    }
  }

  // Returns the extents of a tile. It grows first along the lines of the copy.
  [[nodiscard]] std::array<Index, 2> tile_extents() const {
    const bool is_chunked = chunk_[0] * chunk_[1] > 1;
    Index chunks = kTileBytes / (chunk_[0] * chunk_[1] * dtype_.bytes);
    if (is_chunked) chunks = lesser(chunks, kMostChunksInTile);
    std::array<Index, 2> tile{};
    for (const std::size_t axis : {turned_ ? 0U : 1U, turned_ ? 1U : 0U}) {
      const Index count = greater(lesser(chunks, ceil_div(extents_[axis], chunk_[axis])), 1);
      tile[axis] = lesser(count * chunk_[axis], extents_[axis]);
      chunks /= count;
    }
    return tile;
  }

  void read_tile(Range down, Range across, char* to) const {
    const std::array start{static_cast<hsize_t>(down.begin), static_cast<hsize_t>(across.begin)};
    const std::array count{static_cast<hsize_t>(down.size()), static_cast<hsize_t>(across.size())};
    const Handle in_file = container_.own(H5Dget_space(dataset_));
    container_.check(
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    const Handle in_memory = container_.own(H5Screate_simple(is_vector_ ? 1 : 2, count.data(), nullptr));
    // A dataset without a fill value leaves the parts that were never written as they are.
    std::memset(to, 0, static_cast<std::size_t>(down.size() * across.size() * dtype_.bytes));
    container_.check(H5Dread(dataset_, memory_type_, in_memory, in_file, H5P_DEFAULT, to));
  }

  void store_tile(Range down, Range across, const char* tile, Store& store) const {
    const Index bytes = dtype_.bytes, stride = across.size() * bytes;
    if (!turned_) {
      for (Index i = down.begin; i < down.end; ++i, tile += stride)
        store.write((i * extents_[1] + across.begin) * bytes, tile, stride);
      return;
    }
    std::vector<char> line(static_cast<std::size_t>(down.size() * bytes));
    for (Index j = across.begin; j < across.end; ++j, tile += bytes) {
      for (Index i = 0; i < down.size(); ++i) std::copy_n(tile + i * stride, bytes, line.data() + i * bytes);
      store.write((j * extents_[0] + down.begin) * bytes, line.data(), std::ssize(line));
    }
  }

  // Each chunk is expanded once.
  [[nodiscard]] std::shared_ptr<Store> copy() const {
    auto store = std::make_shared<Store>(file_budget);
    if (copy_bytes() == 0) return store;
    store->grow(copy_bytes());
    const auto [height, width] = tile_extents();
    std::vector<char> tile(static_cast<std::size_t>(height * width * dtype_.bytes));
    const Index tiles_across = ceil_div(extents_[1], width),
                tiles = ceil_div(extents_[0], height) * tiles_across;
    for (Index k = 0; k < tiles; ++k) {
      file_budget->report("reading " + name, static_cast<double>(k) / static_cast<double>(tiles));
      const Range down = Range{0, extents_[0]}.piece(k / tiles_across, height);
      const Range across = Range{0, extents_[1]}.piece(k % tiles_across, width);
      read_tile(down, across, tile.data());
      store_tile(down, across, tile.data(), *store);
    }
    return store;
  }

  File file_;
  std::string path_;
  Container container_;
  Handle dataset_, stored_type_, memory_type_;
  Dtype dtype_;
  // These are in libhdf5's order, the slowest first.
  std::array<Index, 2> extents_{}, chunk_{1, 1};
  // The lines of a turned dataset run along its first extent.
  bool is_vector_ = false, turned_ = false;
  // This is set if the entries can be read where they lie.
  std::optional<Index> offset_;
};

}  // namespace

std::unique_ptr<MatrixFile> open_hdf5(InputFile file, const std::string& dataset, const std::string& usual) {
  return std::make_unique<Dataset>(std::move(file), dataset, usual);
}

}  // namespace eig::io
