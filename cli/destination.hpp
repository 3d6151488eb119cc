// The files and datasets that the output flags name.
#pragma once

#include <list>

#include "commands.hpp"
#include "io/hdf5_output.hpp"

namespace eig::cli {

// What an output holds decides which formats it may have.
enum class Content { vector, matrix, picture };
enum class Format { npy, text, hdf5, svg };

// An output that a flag has asked for.
struct Wanted {
  std::string flag, name;
  Content content;
  bool is_saved = false;  // Whether it gathers in a checkpoint.
};
// Returns the outputs of a solve. A new output flag is one more row in there.
std::vector<Wanted> wanted_outputs(const Request& request);
// Returns the flags whose files are standard output.
std::vector<std::string> on_standard_output(const Request& request);

struct Destination {
  std::string flag, path;
  Format format = Format::npy;
  char separator = ' ';
  // An output has a file of its own, or else is a dataset of an HDF5 file.
  io::OutputFile* file = nullptr;
  io::Hdf5Output* hdf5 = nullptr;
  std::size_t dataset = 0;

  // Reserves disk space for this many bytes of entries.
  void reserve(Index bytes) const { hdf5 != nullptr ? hdf5->reserve(bytes) : file->reserve(bytes); }
};

// The files are opened before the work, so that one that cannot be written costs no solve. Only the first of
// the launched processes has any.
class Destinations {
 public:
  explicit Destinations(const Request& request);

  // Returns a flag's destination, or null.
  [[nodiscard]] const Destination* find(const std::string& flag) const;
  // Completes the HDF5 files, and then gives every file its name. The other files must have been flushed.
  void commit(const io::FileBudget& file_budget);

 private:
  void open(const Wanted& wanted, const std::vector<io::Location>& inputs);
  io::Hdf5Output& hdf5_file(const std::string& path);

  std::vector<Destination> all_;
  std::list<io::OutputFile> files_;
  std::list<io::Hdf5Output> hdf5_files_;
};

}  // namespace eig::cli
