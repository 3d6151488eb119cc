// The programs' files.
#pragma once

#include "host/file.hpp"

namespace eig::io {

using impl::File;
using impl::kDescriptorFolder;

// As a file's name, this stands for standard input or standard output.
constexpr const char* kStandardStream = "-";

}  // namespace eig::io
