// For test cases that need the real NCCL.
#pragma once

#include <iostream>

#include "dist/nccl.hpp"
#include "support/catch.hpp"

#define EIG_NEEDS_NCCL()                                                                       \
  if (const std::string found = eig::impl::describe_nccl(); found.starts_with("NCCL: none")) { \
    std::cout << "SKIPPED: " << eig::test::current_test_name() << ": " << found << '\n';       \
    return;                                                                                    \
  }

namespace eig::test {

inline std::string current_test_name() { return Catch::getResultCapture().getCurrentTestName(); }

}  // namespace eig::test
