// Stands for the folder hdf5 in a build without libhdf5.
#include "io/hdf5.hpp"

namespace eig::io {

namespace {

[[noreturn]] void refuse_hdf5(const std::string& name) {
  impl::fail(ErrorCode::invalid_argument, name,
             ": this eigmg was built without HDF5; install libhdf5-dev and build it again, or use .npy");
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the reader with libhdf5 keeps the file.
std::unique_ptr<MatrixFile> open_hdf5(InputFile file, const std::string&, const std::string&) {
  refuse_hdf5(file.name());
}

void require_writable(const Hdf5Target& file, const NewDataset&, const std::vector<std::string>&) {
  refuse_hdf5(file.name);
}

std::vector<Index> make_datasets(const Hdf5Target& file, const std::vector<NewDataset>&) {
  refuse_hdf5(file.name);
}

}  // namespace eig::io
