// NVTX ranges, which profilers show on the calling thread's timeline.
#pragma once

namespace eig::impl {

class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

}  // namespace eig::impl
