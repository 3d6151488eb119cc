// The selftest, the simulation, eigmg run, and what depends on the kind of card.
#include <iostream>

#include "programs/run.hpp"

namespace eig::test {
namespace {

using namespace std::string_literals;

TEST_CASE("eigmg selftest tries each link and each route in each type") {
  const std::string out =
      succeeds(on_gpu() ? "eigmg selftest --devices 0,0" : "eigmg selftest --ranks 2").out;
  CAPTURE(out);
  for (const char* line : {"2 ranks", "links from rank 1: ", "sum over all ranks: ", "The selftest passed."})
    CHECK(contains(out, line));
  for (const char* type : {"s ", "d ", "c ", "z "}) {
    for (const char* route : {"one-stage", "reflectors", "inverse-iteration", "generalized", "spill"})
      CHECK(contains(out, "ok      "s + type + route));
  }
}

TEST_CASE("eigmg selftest fails with a solve's status", "[cpu]") {
  CHECK(contains(fails("eigmg selftest --device-memory 1KiB", 3, "not enough memory").out,
                 "The selftest FAILED."));
}

TEST_CASE("a simulation has no result, and says what it is") {
  const std::string command = "bench_syevd -N 300 --block-width 32 --group-width 64 --simulate-ranks 3 ";
  for (const char* flags : {"--eigenvectors inverse-iteration", "--precision c --reduction one-stage",
                            "--precision s --reduction two-stage", "--precision z -JN"}) {
    const nlohmann::json row = succeeds(command + "--json " + flags).object();
    CHECK(row.at("simulated") == true);
    CHECK(row.at("ranks") == 3);
    for (const char* key : {"ok", "residual", "pairs"}) CHECK(row.at(key).is_null());
  }
  const std::string out = succeeds(command).out;
  CHECK(contains(out, "SIMULATION of one rank of 3"));
  CHECK_FALSE(contains(out, " ok\n"));
  fails(command + "--ranks 2 --backend cpu", 2, "one device");
}

// A wait can only be longer than asked for, so no load on the machine fails this.
TEST_CASE("a simulation waits for the bytes of its collectives") {
  const nlohmann::json row =
      succeeds("bench_syevd -N 300 --simulate-ranks 2 --link-speed 4MB --json").object();
  CHECK(row.at("seconds") >= row.at("communicated_bytes").get<double>() / 2 / 4e6);
  CHECK(row.at("communicated_bytes") > 300 * 300 * 8);
}

TEST_CASE("eigmg run starts a program with the drop-ins, its options and its own status", "[cpu]") {
  if (!std::filesystem::exists(EIGMG_BIN_DIR "/calls_dsyevd")) {
    std::cout << "SKIPPED: eigmg run, because the drop-ins are not built\n";
    return;
  }
  const Outcome shell = run("eigmg run --ranks 2 sh -c 'echo $EIGMG_RANKS $LD_PRELOAD $0; exit 7' --ranks");
  CHECK(shell.status == 7);
  CHECK(shell.out.starts_with("2 /"));
  CHECK(contains(shell.out, "libeigmg_lapack.so"));
  CHECK(contains(shell.out, "libeigmg_cusolver.so") ==
        std::filesystem::exists(EIGMG_BIN_DIR "/../lib/libeigmg_cusolver.so"));
  CHECK(shell.out.ends_with(" --ranks\n"));
  // Only libc comes into a program that makes no call.
  CHECK_FALSE(contains(succeeds("eigmg run cat /proc/self/maps").out, "libstdc++"));
  const std::string log = run("eigmg run --log calls_dsyevd 30").err;
  for (const char* line :
       {"is loaded in calls_dsyevd", "routine=dsyevd", "calls of dsyevd: 1 taken, 0 forwarded"})
    CHECK(contains(log, line));
  fails("eigmg run no-such-program", 2, "cannot start no-such-program");
  fails("eigmg run --device-memory lots true", 2, "device-memory");
}

TEST_CASE("a variable that rounds single precision to three digits is refused by name", "[gpu]") {
  fails("NVIDIA_TF32_OVERRIDE=1 bench_syevd -N 100 --precision s", 2, "NVIDIA_TF32_OVERRIDE=1");
  succeeds("NVIDIA_TF32_OVERRIDE=1 CUBLAS_EMULATE_DOUBLE_PRECISION=1 bench_syevd -N 700 --hand-off never");
  CHECK(contains(succeeds("NVIDIA_TF32_OVERRIDE=1 eigmg info").out, "NVIDIA_TF32_OVERRIDE=1"));
}

TEST_CASE("a solve with emulated FP64 passes the full check, and its plan has the workspace", "[gpu]") {
  if (contains(run("eigmg plan -N 700 --emulate-fp64 on").err, "emulate-fp64 needs")) {
    std::cout << "SKIPPED: this cuBLAS or this card cannot emulate FP64\n";
    return;
  }
  for (const char* flags : {"--precision d --itype 1", "--precision z --eigenvectors inverse-iteration"}) {
    const auto with = [&](const char* choice) {
      return succeeds("bench_syevd -N 1500 --json --nowarmup --hand-off never "s + flags +
                      " --emulate-fp64 " + choice)
          .object();
    };
    const nlohmann::json native = with("off"), emulated = with("on");
    CHECK(emulated.at("residual") <= 2 * native.at("residual").get<double>());
    CHECK(emulated.at("peak_device_bytes") > native.at("peak_device_bytes").get<Index>() + (Index{1} << 27));
  }
}

TEST_CASE("emulation is refused where there is none", "[cpu]") {
  fails("bench_syevd -N 50 --emulate-fp64 on", 2, "emulate-fp64 needs a GPU");
}

}  // namespace
}  // namespace eig::test
