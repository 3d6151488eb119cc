#include "checkpoint/checkpoint.hpp"

#include <unistd.h>

#include "checkpoint/archive.hpp"

namespace eig::impl {

namespace {

// The trial of the disk writes a small part of a save, in pieces.
constexpr Index kTrialsInSave = 16, kLargestTrial = Index{256} << 20, kTrialPiece = Index{1} << 16;

bool holds_for_all(Rank& rank, bool holds) {
  return std::ranges::min(rank.communicator.all_gather(std::vector{holds ? 1 : 0})) == 1;
}

}  // namespace

Checkpoint::Checkpoint(CheckpointFolder& shared, std::optional<double> interval, Index n, Index entry_bytes,
                       StageMonitor& stages, PinnedRing& ring)
    : folder(shared),
      monitor(stages),
      whole_columns{n, entry_bytes},
      ring_(ring),
      pace_(interval),
      saves_(folder.resumes() ? folder.value<Index>("problem.saves") : 0) {
  // A solve that would lose work by stopping now goes on to its next point.
  monitor.defers_stop = [this] { return wants_stop_ = is_behind(); };
}

void Checkpoint::restore(Rank& rank, const std::string& group, const Part& part) {
  Archive archive(Archive::Mode::restore, rank, *this, group);
  monitor.time(rank.queue, Stage::checkpoint, [&] { part(archive); });
}

void Checkpoint::note(Rank& rank, const std::string& group, const Part& part) {
  Archive archive(Archive::Mode::save, rank, *this, group);
  monitor.time(rank.queue, Stage::checkpoint, [&] { part(archive); });
}

void Checkpoint::forget(const Rank& rank, const std::string& group) {
  withdraw(group);
  if (rank.index == 0) folder.next.erase_group(group);
}

bool Checkpoint::is_asked_to_stop(Rank& rank) const { return !holds_for_all(rank, !wants_stop_); }

void Checkpoint::pass_point(Rank& rank, bool is_forced) {
  Archive scale(Archive::Mode::measure, rank, *this, "");
  for (const auto& [group, part] : waiting_) part(scale);
  if (!holds_for_all(rank, !pace_.wants_trial(clock_.seconds()))) try_disk(rank, scale.bytes);
  const bool is_due = holds_for_all(rank, pace_.is_due(clock_.seconds(), scale.bytes));
  if (is_forced || (is_behind() && (is_due || is_asked_to_stop(rank)))) save(rank, scale.bytes);
  if (is_asked_to_stop(rank)) fail(ErrorCode::cancelled, "cancelled");
}

void Checkpoint::stop_if_asked(Rank& rank) {
  if (is_asked_to_stop(rank)) pass_point(rank);
}

// The bytes are random, since a file system may compress them.
void Checkpoint::try_disk(Rank& rank, Index bytes) {
  const Index pieces = std::clamp(bytes / kTrialsInSave, kTrialPiece, kLargestTrial) / kTrialPiece;
  rank.queue.synchronize();
  const Stopwatch watch;
  monitor.time(rank.queue, Stage::checkpoint, [&] {
    if (rank.index == 0) {
      std::vector<Digest> piece(kTrialPiece / sizeof(Digest));
      for (Digest seed = 0; Digest & word : piece) word = mix(seed++);
      const std::filesystem::path path = folder.path_of(CheckpointFolder::file_for("trial"));
      const File file = File::open(path, File::Access::create);
      for (Index k = 0; k < pieces; ++k) file.write(k * kTrialPiece, piece.data(), kTrialPiece);
      file.sync();
      unlink(path.c_str());
    }
    rank.communicator.barrier();
  });
  pace_.add_timed(pieces * kTrialPiece, watch.seconds());
}

void Checkpoint::save(Rank& rank, Index bytes) {
  rank.queue.synchronize();
  const Stopwatch watch;
  monitor.time(rank.queue, Stage::checkpoint, [&] {
    for (const auto& [group, part] : waiting_) note(rank, group, part);
    for (const std::string& file : std::exchange(written_files_, {}))
      File::open(folder.path_of(file), File::Access::write).sync();
    rank.communicator.barrier();
    ++saves_;
    if (rank.index == 0) {
      folder.next.put_value("problem.saves", saves_);
      folder.commit();
    }
    rank.communicator.barrier();
  });
  waiting_.clear();
  pace_.add_timed(bytes, watch.seconds());
  pace_.note_save(clock_.seconds());
}

void Checkpoint::write(Queue& queue, const ColumnFile& to, Index row, Index column, Matrix<std::byte> block) {
  ring_.download(queue, block, [&](Range, Range columns, Matrix<std::byte> slot) {
    expect(slot.rows == block.rows, "a slot of the ring holds a column");
    written_files_.insert(to.name);
    to.write(row, column + columns.begin, slot);
  });
}

void Checkpoint::read(Queue& queue, const ColumnFile& from, Index row, Index column,
                      Matrix<std::byte> block) {
  ring_.upload(queue, block, [&](Range, Range columns, Matrix<std::byte> slot) {
    expect(slot.rows == block.rows, "a slot of the ring holds a column");
    from.read(row, column + columns.begin, slot);
  });
}

bool Checkpoint::write_aside(Rank& rank, const Event& ready, const ColumnFile& to, Index row, Index column,
                             Matrix<std::byte> block) {
  if (!pace_.allows(clock_.seconds(), block.rows * block.columns)) return false;
  Queue& side = rank.device.queue(Lane::copy_out);
  side.wait(ready);
  side.synchronize();
  const Stopwatch watch;
  write(side, to, row, column, block);
  pace_.add_time(watch.seconds());
  return true;
}

}  // namespace eig::impl
