#include "checkpoint/archive.hpp"

namespace eig::impl {

void Archive::device_bytes(const std::string& name, Matrix<std::byte> on_device) {
  const Index size = on_device.rows * on_device.columns;
  const auto like_it = [&](const void* host) {
    return Vector<std::byte>{static_cast<std::byte*>(const_cast<void*>(host)), size}.as_matrix(
        on_device.rows, on_device.columns, on_device.rows);
  };
  bytes += size;
  if (restores()) {
    rank.queue.transfer(like_it(checkpoint.folder.bytes(prefix_ + name, size).data()), on_device);
    rank.queue.synchronize();
  } else if (records()) {
    std::vector<std::byte> host(static_cast<std::size_t>(size));
    rank.queue.synchronize();
    rank.queue.transfer(on_device, like_it(host.data()));
    rank.queue.synchronize();
    checkpoint.folder.next.put<std::byte>(prefix_ + name, host);
  }
}

void Archive::device_file(const std::string& name, Matrix<std::byte> on_device, bool is_replaced) {
  bytes += on_device.rows * on_device.columns;
  if (!restores() && !records()) return;
  const Index entry_bytes = checkpoint.whole_columns.entry_bytes;
  const ColumnFile stored =
      file(name, {on_device.rows / entry_bytes, entry_bytes}, on_device.columns, is_replaced);
  restores() ? checkpoint.read(rank.queue, stored, 0, 0, on_device)
             : checkpoint.write(rank.queue, stored, 0, 0, on_device);
  const DigestSum digest(rank.queue, checkpoint.row_sums, entry_bytes);
  digest.add(0, 0, on_device);
  if (!matches(name, digest.own())) stored.refuse_damaged();
}

ColumnFile Archive::file(const std::string& name, const ColumnLayout& layout, Index end, bool is_replaced) {
  CheckpointFolder& folder = checkpoint.folder;
  const std::string record = prefix_ + name + ".file";
  if (restores()) {
    ColumnFile found{folder, folder.bytes(record), layout};
    found.require_columns(end);
    return found;
  }
  const std::string file =
      CheckpointFolder::file_for(is_replaced ? name + '-' + std::to_string(checkpoint.generation()) : name);
  if (records()) folder.next.put<char>(record, file);
  return {folder, file, layout};
}

void Archive::checksum(const std::string& name, const ColumnFile& file, Digest own) {
  if (!matches(name, whole_digest(rank, own))) file.refuse_damaged();
}

bool Archive::matches(const std::string& name, Digest found) {
  Digest stored = found;
  value(name + ".digest", stored);
  return stored == found;
}

}  // namespace eig::impl
