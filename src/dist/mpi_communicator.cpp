#include "dist/mpi_communicator.hpp"

namespace eig::impl {

namespace {

// A message goes in pieces, which bounds MPI's counts and its buffers as well as ours.
constexpr Index kGpuPieceBytes = Index{16} << 20, kCpuPieceBytes = Index{2} << 20;

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(Device& device, MpiGroup& group, const Placement& placement)
      : Communicator(device, group, placement),
        group_(group),
        piece_bytes_(device.traits().is_gpu ? kGpuPieceBytes : kCpuPieceBytes),
        pinned_(device.traits().is_gpu && size() > 1 ? device.allocate_pinned(piece_bytes_) : nullptr) {}

 private:
  void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) override {
    carry(queue, {.kind = Collective::Kind::broadcast, .root = root, .count = data.size}, data,
          rank() == root, rank() != root,
          [root](MpiTransport& transport, std::span<std::byte> piece) { transport.broadcast(piece, root); });
  }

  void sum(Queue& queue, Vector<float> data) override { sum_of(queue, data); }
  void sum(Queue& queue, Vector<double> data) override { sum_of(queue, data); }

  template <class R>
  void sum_of(Queue& queue, Vector<R> data) {
    carry(queue, {.kind = Collective::kSumOf<R>, .count = data.size}, data, true, true,
          [](MpiTransport& transport, std::span<R> piece) { transport.sum(piece); });
  }

  template <class R, class Call>
  void carry(Queue& queue, Collective collective, Vector<R> data, bool gives, bool takes, Call call) {
    const Index width = piece_bytes_ / kBytes<R>;
    for (Index k = 0; k == 0 || k * width < data.size; ++k) {
      const Vector<R> piece = data.slice(Range{0, data.size}.piece(k, width));
      const Vector<R> on_host{pinned_ ? reinterpret_cast<R*>(pinned_.get()) : piece.data, piece.size};
      if (pinned_ && gives) queue.transfer(piece, on_host);
      queue.synchronize();
      if (k == 0) begin(collective, true);
      call(k == 0 ? group_.transport() : group_.synchronize(),
           std::span(on_host.data, static_cast<std::size_t>(on_host.size)));
      if (pinned_ && takes) queue.transfer(on_host, piece);
    }
  }

  MpiGroup& group_;
  Index piece_bytes_;
  Memory pinned_;  // It is null on the CPU, whose memory MPI can reach.
};

}  // namespace

std::unique_ptr<Communicator> make_mpi_communicator(Device& device, MpiGroup& group,
                                                    const Placement& placement) {
  return std::make_unique<MpiCommunicator>(device, group, placement);
}

}  // namespace eig::impl
