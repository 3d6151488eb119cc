#include "checkpoint/saved_vectors.hpp"

namespace eig::impl {

namespace {

constexpr const char* kName = "vectors";

// Deals `columns` to the ranks in pieces that fit `spare`. All get equally many, of which some may be empty.
void for_own_pieces(const Rank& rank, Range columns, Matrix<std::byte> spare,
                    const SavedVectors::Deliver& visit) {
  for (Index round = 0; round < ceil_div(greater(columns.size(), 0), spare.columns * rank.count); ++round) {
    const Range own = columns.piece(round * rank.count + rank.index, spare.columns);
    visit(own, spare.column_range({0, own.size()}));
  }
}

}  // namespace

SavedVectors::SavedVectors(Checkpoint& owner, bool is_eager)
    : checkpoint(owner),
      file_{checkpoint.folder, CheckpointFolder::file_for(kName), checkpoint.whole_columns},
      is_eager_(is_eager) {}

void SavedVectors::add(Rank& rank, const Slab& slab) {
  const DigestSum digest(rank.queue, checkpoint.row_sums, file_.layout.entry_bytes);
  digest.add(0, slab.column, slab.x);
  own_digest_ += digest.own();
  made_ = slab.round.end;
  if (!is_eager_) return;
  checkpoint.write(rank.queue, file_, 0, slab.column, slab.x);
  written_ = made_;
}

void SavedVectors::save(Archive& archive, const Slab& latest, MatrixAccess* delivered,
                        Matrix<std::byte> spare) {
  archive.bytes += file_.layout.bytes({saved_, made_});
  if (!archive.saves()) return;
  Rank& rank = archive.rank;
  for_own_pieces(rank, {written_, latest.round.begin}, spare, [&](Range own, Matrix<std::byte> x) {
    delivered->read(rank, 0, own.begin, x);
    checkpoint.write(rank.queue, file_, 0, own.begin, x);
    rank.communicator.barrier();
  });
  if (written_ < made_) checkpoint.write(rank.queue, file_, 0, latest.column, latest.x);
  saved_ = written_ = made_;
  archive.checksum(kName, archive.file(kName, file_.layout, made_), own_digest_);
}

void SavedVectors::follow_check(Rank& rank, MatrixAccess& u, Matrix<std::byte> spare) {
  if (checkpoint.is_behind())
    checkpoint.offer(kSlabGroup, [this, &u, spare](Archive& archive) {
      save(archive, {{made_, made_}}, &u, spare);
    });
  if (!rank.on_progress) return;
  rank.on_progress = [this, &rank, report = rank.on_progress](double done) {
    report(done);
    checkpoint.stop_if_asked(rank);
  };
}

void SavedVectors::restore(Archive& archive, Index columns, Matrix<std::byte> spare, const Deliver& deliver) {
  Rank& rank = archive.rank;
  const ColumnFile file = archive.file(kName, file_.layout, columns);
  const auto read_all = [&](const Deliver& use) {
    for_own_pieces(rank, {0, columns}, spare, [&](Range own, Matrix<std::byte> x) {
      checkpoint.read(rank.queue, file, 0, own.begin, x);
      use(own, x);
      rank.progress(0);
    });
  };
  const DigestSum digest(rank.queue, checkpoint.row_sums, file.layout.entry_bytes);
  read_all([&](Range own, Matrix<std::byte> x) { digest.add(0, own.begin, x); });
  own_digest_ = digest.own();
  archive.checksum(kName, file, own_digest_);
  read_all(deliver);
  made_ = written_ = saved_ = columns;
}

}  // namespace eig::impl
