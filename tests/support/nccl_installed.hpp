// For test cases that need the real NCCL.
#pragma once

#include "dist/nccl.hpp"
#include "support/catch.hpp"

// Catch2 counts skipped cases from version 3.3 on. Before that, it can only say so.
#ifdef SKIP
#define EIG_SKIP_NCCL_CASE(why) SKIP(why)
#else
#define EIG_SKIP_NCCL_CASE(why) \
  WARN("skipped: " << (why));   \
  return
#endif

#define EIG_NEEDS_NCCL()                                                                       \
  if (const std::string found = eig::impl::describe_nccl(); found.starts_with("NCCL: none")) { \
    EIG_SKIP_NCCL_CASE(found);                                                                 \
  }

namespace eig::test {

inline std::string current_test_name() { return Catch::getResultCapture().getCurrentTestName(); }

}  // namespace eig::test
