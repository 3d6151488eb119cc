// What a generalized problem adds to one rank's workspace.
#pragma once

#include <optional>

#include "driver/plan.hpp"
#include "generalized/cholesky.hpp"
#include "generalized/condition.hpp"
#include "generalized/factor_writer.hpp"
#include "generalized/standard_form.hpp"
#include "storage/metric_units.hpp"
#include "verify/pencil_certificate.hpp"

namespace eig::impl {

template <class T>
struct MetricStages {
  MetricStages(Arena& arena, const Layout& layout, const Plan& plan, BlockCache* cache,
               verify::WideTiles<T> tiles)
      : form(plan.problem.form.value()),
        b(arena, layout, cache, plan.metric),
        units(arena, layout.n, form),
        certificate(arena, layout, form, plan.slab_width, tiles) {}

  Form form;
  BlockColumns<T> b;  // B in the new units, and then its Cholesky factor.
  MetricUnits units;
  PencilCertificate<T> certificate;
  std::optional<Cholesky<T>> cholesky;
  std::optional<ConditionEstimator<T>> condition;
  std::optional<StandardForm<T>> standard_form;
  std::optional<MetricVectors<T>> vectors;
  std::optional<FactorWriter<T>> factor_writer;
};

}  // namespace eig::impl
