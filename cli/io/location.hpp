// Names such as A.h5:/group/name, which give a file and a dataset in it.
#pragma once

#include <string>

namespace eig::io {

struct Location {
  std::string file;
  // This starts with a slash, or is empty if the name gives no dataset.
  std::string dataset;
};

// A name is split at a colon that precedes a slash or follows an ending of HDF5, unless that colon is part
// of the name of a file or folder that exists.
Location locate(const std::string& name);

// Returns the last dot of a file's name and what follows it, in lower case.
std::string ending_of(const std::string& file);
// Returns whether the ending is one of HDF5's, or MATLAB's.
bool has_hdf5_ending(const std::string& file);

}  // namespace eig::io
