// Ctrl-C and its kin. Scratch files and unfinished outputs have no names, so a program can end at once, in
// the middle of any stage or of a read that blocks, and need not wait for the solver to notice.
#pragma once

#include <functional>

namespace eig::program {

// The program will say that it was interrupted, remove any draft that does have a name, and die of the
// signal, as a shell's loop expects. A signal that is ignored, as under nohup, stays so.
void stop_on_signals(const char* program);

// While one of these lives, SIGTERM and SIGUSR1 only ask the solver to stop, so that it can save a
// checkpoint.
class OrderlyStop {
 public:
  explicit OrderlyStop(bool is_wanted);
  OrderlyStop(const OrderlyStop&) = delete;
  OrderlyStop& operator=(const OrderlyStop&) = delete;
  ~OrderlyStop();

  static bool is_requested();
  // Dies of the signal that has asked, if any has.
  static void finish();
};

// Runs a short `body` to its end. A signal that comes meanwhile takes effect afterwards.
void without_interruption(const std::function<void()>& body);

}  // namespace eig::program
