// One rank's part in saving a solve and in resuming it.
//
// The solve offers what has changed as parts, and then passes a point. There the ranks decide whether to save
// all parts that wait. A part describes its data to an Archive once, for measuring, saving and restoring.
#pragma once

#include <set>

#include "checkpoint/column_file.hpp"
#include "checkpoint/digest.hpp"
#include "checkpoint/pace.hpp"
#include "runtime/stage_monitor.hpp"
#include "storage/pinned_ring.hpp"

namespace eig::impl {

class Archive;

class Checkpoint {
 public:
  using Part = std::function<void(Archive&)>;

  Checkpoint(CheckpointFolder& shared, std::optional<double> interval, Index n, Index entry_bytes,
             StageMonitor& stages, PinnedRing& ring);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;

  CheckpointFolder& folder;
  StageMonitor& monitor;
  const ColumnLayout whole_columns;
  Vector<Digest> row_sums;  // The solve lends this device memory to the digests.

  // ---- All ranks make these calls together. A part's records go into its group.

  // Runs a part now, on the saved state.
  void restore(Rank& rank, const std::string& group, const Part& part);
  // Runs a part now, for the next save. It suits one that is small.
  void note(Rank& rank, const std::string& group, const Part& part);
  // Lets a part wait for a save, in the place of the group's earlier one.
  void offer(const std::string& group, Part part) { waiting_[group] = std::move(part); }
  void withdraw(const std::string& group) { waiting_.erase(group); }
  // Takes a group out of the next save, with what earlier saves had of it.
  void forget(const Rank& rank, const std::string& group);
  [[nodiscard]] bool is_behind() const { return !waiting_.empty(); }

  // Saves the parts that wait, if that is due or forced, or if the caller wants to stop. It then throws
  // `cancelled` in that last case.
  void pass_point(Rank& rank, bool is_forced = false);
  // Passes a point only if the caller wants to stop.
  void stop_if_asked(Rank& rank);

  // ---- These are not collective.

  // Each moves a block between the device and a file, after the work in `queue`. The next save puts what was
  // written on the disk.
  void write(Queue& queue, const ColumnFile& to, Index row, Index column, Matrix<std::byte> block);
  void read(Queue& queue, const ColumnFile& from, Index row, Index column, Matrix<std::byte> block);
  // Writes a block that is final once `ready` has passed, while the main queue runs on. Returns false if
  // saving has no time to spare.
  bool write_aside(Rank& rank, const Event& ready, const ColumnFile& to, Index row, Index column,
                   Matrix<std::byte> block);
  // Counts the saves of this problem, and includes the next.
  [[nodiscard]] Index generation() const { return saves_ + 1; }

 private:
  void try_disk(Rank& rank, Index bytes);
  void save(Rank& rank, Index bytes);
  bool is_asked_to_stop(Rank& rank) const;

  PinnedRing& ring_;
  Pace pace_;
  Stopwatch clock_;
  Index saves_;
  std::map<std::string, Part> waiting_;
  std::set<std::string> written_files_;
  bool wants_stop_ = false;
};

}  // namespace eig::impl
