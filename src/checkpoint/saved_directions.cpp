#include "checkpoint/saved_directions.hpp"

#include <numeric>

#include "checkpoint/digest.hpp"

namespace eig::impl {

namespace {

// Processes take the columns in turn, as in the library's own matrices. This calls fetch(column, its number
// among the process's own, room for it), and returns the digest of all.
template <class Fetch>
Digest visit_columns(HostGroup& group, const ColumnLayout& layout, Index count, Fetch fetch) {
  std::vector<std::byte> column(static_cast<std::size_t>(layout.rows * layout.entry_bytes));
  Digest own = 0;
  group.run_collectively([&] {
    for (Index j = group.process(); j < count; j += group.processes()) {
      fetch(j, j / group.processes(), host_view(column).as_column());
      own += digest_of_column(column, j);
    }
  });
  const std::vector<Digest> parts = group.all_gather(own);
  return std::accumulate(parts.begin(), parts.end(), Digest{0});
}

}  // namespace

void save_directions(CheckpointFolder& folder, HostGroup& group, const DependentDirections& directions) {
  const MatrixRef& v = directions.vectors;
  if (!v.exists()) return;
  const ColumnFile file{folder, CheckpointFolder::file_for("dropped"), {v.rows, v.entry_bytes}};
  const Digest digest =
      visit_columns(group, file.layout, v.columns, [&](Index j, Index local, Matrix<std::byte> column) {
        v.is_array() ? void(std::copy_n(v.block_like(0, local, column).data, column.rows, column.data))
                     : v.fill(0, local, column, {});
        file.write(0, j, column);
      });
  group.run_collectively([&] { file.create().sync(); });
  folder.next.put<char>("dropped.vectors.file", file.name);
  folder.next.put_value("dropped.vectors.digest", digest);
  folder.next.put_value("dropped.count", v.columns);
  folder.next.put<double>("dropped.diagonal", directions.diagonal);
  folder.next.put_value("dropped.norm", directions.norm);
}

DependentDirections restore_directions(const CheckpointFolder& folder, HostGroup& group,
                                       const ColumnLayout& layout) {
  if (!folder.has("dropped.count")) return {};
  const ColumnFile file{folder, folder.bytes("dropped.vectors.file"), layout};
  const auto count = folder.value<Index>("dropped.count");
  file.require_columns(count);
  const auto fetch = [&](Index j, Index /*local*/, Matrix<std::byte> column) { file.read(0, j, column); };
  if (visit_columns(group, layout, count, fetch) != folder.value<Digest>("dropped.vectors.digest"))
    file.refuse_damaged();
  return {file.as_matrix(count), folder.list<double>("dropped.diagonal"),
          folder.value<double>("dropped.norm")};
}

}  // namespace eig::impl
