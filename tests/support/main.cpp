// Every test program takes --backend cpu|cuda. Cases tagged [cpu] or [gpu] run on that backend alone.
#define CATCH_CONFIG_RUNNER
#include <iostream>

#include "backend/cuda/cuda_device.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"

namespace {
constexpr int kSkipped = 77;
std::string backend = "cpu";
}  // namespace

bool eig::test::on_gpu() { return backend == "cuda"; }

int main(int argc, char** argv) {
#if CATCH_VERSION_MAJOR >= 3
  using Catch::Clara::Opt;
#else
  using Catch::clara::Opt;
#endif
  Catch::Session session;
  session.cli(session.cli() | Opt(backend, "cpu|cuda")["--backend"]("the backend under test"));
  if (const int status = session.applyCommandLine(argc, argv)) return status;
  if (backend != "cpu" && backend != "cuda") {
    std::cerr << "--backend must be cpu or cuda\n";
    return 2;
  }
  if (const auto gpus = eig::impl::count_gpus(); eig::test::on_gpu() && gpus.count == 0) {
    std::cout << "skipped: " << gpus.why_none << '\n';
    return kSkipped;
  }
  Catch::ConfigData config = session.configData();
  if (config.testsOrTags.empty()) config.testsOrTags = {eig::test::on_gpu() ? "~[cpu]~[.]" : "~[gpu]~[.]"};
  session.useConfigData(config);
  return session.run() == 0 ? 0 : 1;
}
