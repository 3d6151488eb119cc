// The venue of ranks that are processes, and how they fail together.
//
// A collective call of MPI cannot be taken back, so none starts before a roll call has shown that all ranks
// are there. A rank that has failed answers the next roll call with that news, whatever the others are at.
// They all then stop, and agree on one error.
#pragma once

#include <array>
#include <string>

#include "dist/link.hpp"
#include "dist/venue.hpp"
#include "eig/export.h"

namespace eig::impl {

// The exported members serve libeigmg_mpi and the programs of the same build.
class Processes final : public Venue {
 public:
  EIGMG_EXPORT static std::shared_ptr<Processes> over(std::unique_ptr<Link> link);
  explicit Processes(std::unique_ptr<Link> link);

  [[nodiscard]] int rank() const { return link_->rank(); }
  [[nodiscard]] int ranks() const override { return link_->size(); }
  [[nodiscard]] int node() const { return link_->node(); }

  // Runs `work` on every rank, and throws on all if it throws on any. A rank whose own exception is not a
  // plain Error gets that back; all others get the same Error. Calls may nest, and all that follows is for
  // use within one.
  EIGMG_EXPORT void together(const std::function<void()>& work);

  // The root's text, on every rank.
  EIGMG_EXPORT std::string share(std::string text, int root = 0);
  // Refuses lines that are not the same on all ranks, and quotes the first that differs.
  EIGMG_EXPORT void require_same(const std::string& lines);

  template <class T>
  std::vector<T> all_gather(const T& mine) {
    std::vector<T> all(static_cast<std::size_t>(ranks()));
    gather_into(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)), nullptr);
    return all;
  }

  // Calls the roll. The link may then be used for one call, before which nothing may fail.
  Link& assemble();
  // The same, if the last thing that this rank did was a meeting without NCCL.
  [[nodiscard]] Link& assembled() const { return *link_; }

  // With NCCL a rank may wait for its GPU, and that for a rank that has failed; which then alerts the others.
  void use_nccl(bool on) { nccl_ = on; }

  void open() override {}
  std::vector<std::byte> gather(int rank, std::span<const std::byte> mine,
                                const std::function<void()>& watch) override;
  void report_failure(std::exception_ptr failure) noexcept override;
  [[nodiscard]] std::exception_ptr failure() override;
  void report_return(Index /*collectives*/) override {}
  [[nodiscard]] Index earliest_return() override { return kNoneReturned; }

 private:
  struct Answer {
    bool failed = false;
    Index bytes = 0;                      // Less than 0 at the end of together().
    std::array<std::byte, 48> payload{};  // If it fits.
  };

  EIGMG_EXPORT void gather_into(std::span<const std::byte> mine, std::span<std::byte> all,
                                const std::function<void()>& watch);
  void start_roll_call(const Answer& answer);
  void finish_roll_call(const std::function<void()>& watch);
  void call_roll(const Answer& answer, const std::function<void()>& watch);
  void await_gather(const std::function<void()>& watch);
  void note_failure_elsewhere();
  void settle(const std::exception_ptr& thrown);
  void reach_verdict(const std::exception_ptr& thrown);

  std::unique_ptr<Link> link_;
  Answer mine_;
  std::vector<Answer> answers_;
  bool nccl_ = false;
  bool roll_is_open_ = false;
  int depth_ = 0;  // Of calls of together().

  struct Trouble {
    std::exception_ptr first;
    bool from_elsewhere = false;
    bool alerted_others = false;
    bool known_to_all = false;
    std::exception_ptr verdict;
    int depth = 0;  // The verdict stands until this call of together() ends.
  } trouble_;
};

}  // namespace eig::impl
