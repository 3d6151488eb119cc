#include "iteration/inverse_iteration.hpp"

namespace eig::impl {

template <class W>
InverseIteration<W>::InverseIteration(Arena& arena, const BandRows<W>& band, Index segment, Index in_flight,
                                      Index most_vectors)
    : band_(band),
      segments_{band.blocks(), lesser(segment, band.blocks())},
      work_(arena.matrix<W>(segments_.work_size(), lesser(in_flight, most_vectors))),
      jobs_(arena.vector<Shifted>(most_vectors)),
      clusters_(arena.vector<Range>(most_vectors)),
      measured_(arena.vector<Measured>(most_vectors)) {}

template <class W>
Vector<Shifted> InverseIteration<W>::upload_jobs(Queue& queue, const Spectrum& spectrum, Shift shift,
                                                 const std::vector<Range>& ranges,
                                                 const VectorBuffer<W>& x) const {
  std::vector<Shifted> jobs;
  for (const Range range : ranges) {
    for (Index i = range.begin; i < range.end; ++i) jobs.push_back({x.column_of(i), i, (spectrum.*shift)(i)});
  }
  queue.upload(jobs, jobs_);
  return jobs_.first(std::ssize(jobs));
}

template <class W>
void InverseIteration<W>::start(Queue& queue, const Spectrum& spectrum, const std::vector<Range>& clusters,
                                const VectorBuffer<W>& x) const {
  const Vector<Shifted> jobs = upload_jobs(queue, spectrum, &Spectrum::shift, clusters, x);
  queue.run<FillStart<W>>(jobs, x.all);
  queue.run<ApplyInverse<W>>(band_, segments_, jobs, x.all, work_);
}

template <class W>
std::vector<Range> InverseIteration<W>::finish(Queue& queue, const Spectrum& spectrum,
                                               std::vector<Range> clusters, const VectorBuffer<W>& x,
                                               Vector<Measured> found) const {
  const auto is_good = [&](Range cluster) {
    bool good = true;
    for (Index i = cluster.begin; i < cluster.end; ++i) {
      const auto [value, residual] = found[x.column_of(i)];
      good = good && residual <= spectrum.limits.residual &&
             std::abs(value - spectrum.value(i)) <= spectrum.limits.value;
    }
    return good;
  };
  for (int pass = 0; pass < IterationLimits::kPasses && !clusters.empty(); ++pass) {
    if (pass > 0)
      queue.run<ApplyInverse<W>>(band_, segments_,
                                 upload_jobs(queue, spectrum, &Spectrum::shift, clusters, x), x.all, work_);
    std::vector<Range> columns = clusters;
    for (Range& cluster : columns) cluster = cluster.shifted(x.column_of(0));
    queue.upload(columns, clusters_);
    queue.run<Orthonormalize<W>>(clusters_.first(std::ssize(columns)), x.all);
    measure(queue, spectrum, clusters, x, found);
    std::erase_if(clusters, is_good);
  }
  return clusters;
}

template <class W>
void InverseIteration<W>::measure(Queue& queue, const Spectrum& spectrum, const std::vector<Range>& ranges,
                                  const VectorBuffer<W>& x, Vector<Measured> found) const {
  const Vector<Shifted> jobs = upload_jobs(queue, spectrum, &Spectrum::value, ranges, x);
  queue.run<MeasureVectors<W>>(band_, jobs, x.all, measured_);
  const std::vector<Measured> in_order = queue.download(measured_.first(jobs.size));
  auto next = in_order.begin();
  for (const Range range : ranges) {
    for (Index i = range.begin; i < range.end; ++i) found[x.column_of(i)] = *next++;
  }
}

template class InverseIteration<double>;
template class InverseIteration<Complex128>;

}  // namespace eig::impl
