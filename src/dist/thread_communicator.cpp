#include "dist/thread_communicator.hpp"

#include <array>

#include "dist/sum_parts.hpp"

namespace eig::impl {

namespace {

struct Sizes {
  Index scratch_bytes;
  // Up to this size every rank sums the whole message, which saves a barrier and a third of the calls.
  Index small_message_bytes;
};
constexpr Sizes kGpuSizes{Index{32} << 20, Index{512} << 10};
constexpr Sizes kCpuSizes{Index{256} << 10, Index{16} << 10};

// What a rank shows the others at a barrier: its message, and the point that its queue has been filled to.
struct Post {
  Vector<std::byte> data;
  Event event;
};

// Each rank alternates between two posts, because it may be a barrier ahead of one that is still reading.
using Board = std::vector<std::array<Post, 2>>;

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(Device& device, HostGroup& group, const Placement& placement,
                     std::shared_ptr<Board> board)
      : Communicator(device, group, placement),
        sizes_(device.traits().is_gpu ? kGpuSizes : kCpuSizes),
        scratch_(size() > 1 ? device.allocate(sizes_.scratch_bytes) : nullptr),
        board_(std::move(board)) {}

  void begin_run() override {
    Communicator::begin_run();
    side_ = 0;
  }

 private:
  void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) override {
    const bool is_root = rank() == root;
    post(data, is_root ? queue.record() : Event{});
    begin({.kind = Collective::Kind::broadcast, .root = root, .count = data.size}, true);
    if (data.size == 0) return;
    if (!is_root) {
      queue.wait(posted(root).event);
      queue.transfer(posted(root).data, data);
    }
    post(data, is_root ? Event{} : queue.record());
    exchange();
    if (is_root) wait_for_others(queue);  // Its later work may overwrite what they are reading.
  }

  void sum(Queue& queue, Vector<float> data) override { sum_of(queue, data); }
  void sum(Queue& queue, Vector<double> data) override { sum_of(queue, data); }

  template <class R>
  void sum_of(Queue& queue, Vector<R> data) {
    post(data.template as<std::byte>(), queue.record());
    begin({.kind = Collective::kSumOf<R>, .count = data.size}, true);
    if (data.size == 0) return;
    wait_for_others(queue);

    const Range all{0, data.size};
    const Index capacity = sizes_.scratch_bytes / kBytes<R> / (size() - 1);
    expect(capacity > 0, "the scratch buffer holds a number from each rank");
    if (data.size <= lesser(capacity, sizes_.small_message_bytes / kBytes<R>)) {
      const Matrix<R> others = fetch<R>(queue, all);
      align_queues(queue, data);  // The sum overwrites what the others are fetching.
      queue.run<SumParts<R>>(others, data, rank());
      return;
    }

    // Each rank sums its own share, which no other reads meanwhile, and then collects the other shares.
    const Range share = all.share(rank(), size());
    for (Index k = 0; k < ceil_div(share.size(), capacity); ++k) {
      const Range piece = share.piece(k, capacity);
      queue.run<SumParts<R>>(fetch<R>(queue, piece), data.slice(piece), rank());
    }
    align_queues(queue, data);
    for (int step = 1; step < size(); ++step) {
      const int other = (rank() + step) % size();  // The ranks start apart, so that not all read one card.
      const Range theirs = all.share(other, size());
      queue.transfer(posted(other).data.template as<R>().slice(theirs), data.slice(theirs));
    }
    align_queues(queue, data);  // Later work may overwrite the share that the others are collecting.
  }

  // Copies a piece of each other rank's message to a column of the scratch buffer.
  template <class R>
  Matrix<R> fetch(Queue& queue, Range piece) {
    const Matrix<R> others{reinterpret_cast<R*>(scratch_.get()), piece.size(), size() - 1, piece.size(),
                           rank()};
    for (int step = 1; step < size(); ++step) {
      const int other = (rank() + step) % size();
      queue.transfer(posted(other).data.template as<R>().slice(piece),
                     others.column(other < rank() ? other : other - 1));
    }
    return others;
  }

  // Later work in this queue starts after all that any rank has enqueued so far.
  template <class R>
  void align_queues(Queue& queue, Vector<R> data) {
    post(data.template as<std::byte>(), queue.record());
    exchange();
    wait_for_others(queue);
  }

  void wait_for_others(Queue& queue) const {
    for (int other = 0; other < size(); ++other) {
      if (other != rank()) queue.wait(posted(other).event);
    }
  }

  // A barrier must follow. From then until its own next post, a rank may read those of the others.
  void post(Vector<std::byte> data, Event event) {
    side_ = 1 - side_;
    posted(rank()) = {lend(data), lend(std::move(event))};
  }
  [[nodiscard]] Post& posted(int by) const { return (*board_)[static_cast<std::size_t>(by)][side_]; }

  Sizes sizes_;
  Memory scratch_;
  std::shared_ptr<Board> board_;
  std::size_t side_ = 0;
};

}  // namespace

Communicators make_thread_communicators(const Devices& devices, HostGroup& group,
                                        const Placement& placement) {
  const auto board = std::make_shared<Board>(devices.size());
  Communicators communicators;
  communicators.reserve(devices.size());
  for (const auto& device : devices) {
    communicators.push_back(std::make_unique<ThreadCommunicator>(*device, group, placement, board));
  }
  return communicators;
}

}  // namespace eig::impl
