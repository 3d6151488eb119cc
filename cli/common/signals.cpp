#include "common/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <memory>

#include "io/output_file.hpp"

namespace eig::program {

namespace {

// Otherwise `state` is the signal that came while they were deferred.
constexpr int kOpen = 0, kDeferring = -1, kStopping = -2;
std::atomic<int> state = kOpen;
std::atomic<bool> is_orderly = false;
std::atomic<int> requested = 0;
const char* program_name = "";

void say(const char* text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text, std::strlen(text));
}

void stop(int signal) {
  if (is_orderly && (signal == SIGTERM || signal == SIGUSR1)) {
    requested = signal;
    return;
  }
  if (int open = kOpen; !state.compare_exchange_strong(open, kStopping)) {
    int deferring = kDeferring;
    state.compare_exchange_strong(deferring, signal);
    return;
  }
  io::OutputFile::remove_named_drafts();
  if (signal != SIGPIPE) {
    if (isatty(STDERR_FILENO) == 1) say("\n");
    say(program_name);
    say(": interrupted\n");
  }
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // The first process of a container is not ended by a default action.
}

}  // namespace

void stop_on_signals(const char* program) {
  program_name = program;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGHUP, SIGPIPE}) {
    if (std::signal(signal, stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A limit on file size then fails the write, which has a message.
  std::signal(SIGXFSZ, SIG_IGN);
}

OrderlyStop::OrderlyStop(bool is_wanted) { is_orderly = is_wanted; }
OrderlyStop::~OrderlyStop() { is_orderly = false; }

bool OrderlyStop::is_requested() { return requested != 0; }

void OrderlyStop::finish() {
  if (is_requested()) stop(requested);
}

void without_interruption(const std::function<void()>& body) {
  for (int open = kOpen; !state.compare_exchange_strong(open, kDeferring); open = kOpen) {
    pause();  // Another thread is ending the process.
  }
  const auto resume = [](std::atomic<int>* deferred) {
    if (const int signal = deferred->exchange(kOpen); signal > 0) stop(signal);
  };
  const std::unique_ptr<std::atomic<int>, decltype(resume)> guard(&state, resume);
  body();
}

}  // namespace eig::program
