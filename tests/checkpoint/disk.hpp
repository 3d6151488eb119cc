// This program replaces the system calls with which the library saves, so that tests can watch them and make
// them fail.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "support/scratch.hpp"

namespace eig::solve_test {

// The contents of a folder's files, by name.
using Snapshot = std::map<std::string, std::string>;

Snapshot snapshot_of(const std::filesystem::path& folder);
void write_snapshot(const Snapshot& snapshot, const std::filesystem::path& folder);

// Changes a record of the state, and gives the state its new checksum.
void edit_record(Snapshot& state, const std::string& name, const std::function<void(std::string&)>& edit);

// Runs `solve`, and returns what a kill would have left in `folder` just before each state but the first was
// replaced, and after the last was written.
std::vector<Snapshot> record_saves(const std::filesystem::path& folder, const std::function<void()>& solve);

// Runs `solve`, in which write, sync or renaming number `failing` of a checkpoint's file gives `error`.
// Returns how many such calls were made.
int with_failing_call(int failing, int error, const std::function<void()>& solve);

}  // namespace eig::solve_test
