// eigmg._core: the C++ interface with the GIL released. The Python files decide how each array reaches it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <any>
#include <cstring>
#include <eig/eig.hpp>

namespace nb = nanobind;

namespace {

using eig::Index;
using Settings = std::vector<std::pair<std::string, std::string>>;

// Keeps a two-dimensional array's memory alive.
struct Borrowed {
  nb::ndarray<nb::ro, nb::ndim<2>> array;
};

// A copy of eigmg._plumbing.Route, which must outlive it. The library reads it without the GIL.
struct Route {
  explicit Route(nb::handle route)
      : address(nb::cast<std::uintptr_t>(route.attr("address"))),
        ld(nb::cast<Index>(route.attr("ld"))),
        columns(nb::cast<Index>(route.attr("columns"))),
        gpu(nb::cast<std::optional<int>>(route.attr("gpu"))),
        triangle(nb::cast<bool>(route.attr("upper")) ? eig::Triangle::upper : eig::Triangle::lower),
        is_factor(nb::cast<bool>(route.attr("is_factor"))),
        blocks(nb::object(route.attr("blocks"))) {}

  template <class T>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  std::uintptr_t address;
  Index ld, columns;
  std::optional<int> gpu;  // The array is ready once the default stream of this GPU is.
  eig::Triangle triangle;
  bool is_factor;
  nb::handle blocks;
};

struct Factored {
  std::any metric;  // It holds an eig::FactoredMetric.
  Index dropped;
  double condition;
};

// Python never sees the library's buffers: a traceback could keep such a view after they are freed.
template <class T>
eig::Input<T> input_of(const Route& route, Index n) {
  if (route.gpu) return eig::Input<T>::device(route.data<T>(), n, route.ld, {*route.gpu}, route.triangle);
  if (route.blocks.is_none()) return eig::Input<T>::host(route.data<T>(), n, route.ld, route.triangle);
  const auto fill = [read = route.blocks](const eig::Block<T>& to) {
    const nb::gil_scoped_acquire gil;
    const auto from = nb::cast<nb::ndarray<const T, nb::ndim<2>, nb::f_contig, nb::device::cpu>>(
        read(to.first_row, to.first_column, to.rows, to.columns), false);
    if (from.shape_ptr()[0] != to.rows || from.shape_ptr()[1] != to.columns)
      throw nb::value_error("the array changed its shape during the solve");
    for (Index j = 0; j < to.columns; ++j) std::copy_n(from.data() + j * to.rows, to.rows, &to(0, j));
  };
  return eig::Input<T>::callback(n, fill, route.triangle);
}

template <class T>
eig::Output<T> output_of(const Route& route) {
  if (route.gpu) return eig::Output<T>::device(route.data<T>(), route.columns, route.ld, {*route.gpu});
  if (route.blocks.is_none()) return eig::Output<T>::host(route.data<T>(), route.columns, route.ld);
  return eig::Output<T>::callback([write = route.blocks](const eig::Block<const T>& from, auto /*values*/) {
    const nb::gil_scoped_acquire gil;
    const nb::bytearray copy(nullptr, static_cast<std::size_t>(from.rows * from.columns) * sizeof(T));
    T* const to = reinterpret_cast<T*>(PyByteArray_AsString(copy.ptr()));
    for (Index j = 0; j < from.columns; ++j) std::copy_n(&from(0, j), from.rows, to + j * from.rows);
    write(from.first_row, from.first_column, from.rows, copy);
  });
}

// `weigh` takes and returns the bytes of doubles.
auto function_of(nb::handle weigh) {
  return [weigh](std::span<const double> values, std::span<double> weights) {
    const nb::gil_scoped_acquire gil;
    const auto found = nb::cast<nb::bytes>(weigh(nb::bytes(values.data(), values.size_bytes())));
    if (found.size() != weights.size_bytes())
      throw nb::value_error("there must be one weight for each eigenvalue");
    std::memcpy(weights.data(), found.data(), found.size());
  };
}

eig::Options options_of(const Settings& settings, nb::handle progress) {
  eig::Options options = eig::Options::from_environment().select_all();
  for (const auto& [name, value] : settings) options.set(name, value);
  return options.progress([progress](const eig::Progress& now) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return progress.is_none() || nb::cast<bool>(progress(now.stage(), now.fraction()));
  });
}

template <class Body>
auto in_type(std::string_view dtype, const Body& body) {
  if (dtype == "float32") return body(float{});
  if (dtype == "float64") return body(double{});
  return dtype == "complex64" ? body(std::complex<float>{}) : body(std::complex<double>{});
}

template <class T>
eig::Input<T> problem_of(Index n, nb::handle a, nb::handle b, eig::Form form) {
  eig::Input<T> standard = input_of<T>(Route(a), n);
  if (b.is_none()) return standard;
  if (nb::isinstance<Factored>(b))
    return standard.with_metric(std::any_cast<eig::FactoredMetric<T>>(nb::cast<const Factored&>(b).metric),
                                form);
  const Route route(b);
  const eig::Input<T> metric = input_of<T>(route, n);
  return route.is_factor ? standard.with_metric_factor(metric, form) : standard.with_metric(metric, form);
}

class Solver {
 public:
  // Returns the eigenvalues, as the bytes of doubles, and the fields of eigmg.Report.
  nb::tuple solve(std::string_view dtype, Index n, nb::handle a, nb::handle b, int form, nb::handle u,
                  const std::vector<std::pair<nb::object, nb::object>>& functions, const Settings& settings,
                  nb::handle progress) {
    const eig::Options options = options_of(settings, progress);
    const eig::Result result = in_type(dtype, [&]<class T>(T) {
      const eig::Input<T> input = problem_of<T>(n, a, b, static_cast<eig::Form>(form));
      eig::Output<T> output = u.is_none() ? eig::Output<T>() : output_of<T>(Route(u));
      for (const auto& [weigh, route] : functions)
        output = output.with_function(function_of(weigh), output_of<T>(Route(route)));
      const nb::gil_scoped_release released;
      return configured(options).solve(input, output);
    });
    const std::vector<double> values = result.values();
    nb::dict figures;
    figures["seconds"] = result.seconds();
    figures["iterated_vectors"] = result.iterated_vectors();
    figures["resumed_from"] = result.resumed_from();
    figures["metric_condition"] = result.metric_condition();
    figures["dropped"] = result.dropped();
    figures["value_below"] = result.value_below();
    figures["value_above"] = result.value_above();
    figures["splits_level"] = result.splits_level();
    return nb::make_tuple(nb::bytes(values.data(), values.size() * sizeof(double)), figures);
  }

  Factored factor(std::string_view dtype, Index n, nb::handle b, const Settings& settings) {
    const eig::Options options = options_of(settings, nb::none());
    return in_type(dtype, [&]<class T>(T) {
      const eig::Input<T> input = input_of<T>(Route(b), n);
      const nb::gil_scoped_release released;
      const eig::FactoredMetric<T> metric = configured(options).factor(input);
      return Factored{metric, metric.dropped(), metric.condition()};
    });
  }

 private:
  eig::Solver& configured(const eig::Options& options) {
    if (!solver_) return solver_.emplace(options);
    solver_->configure(options);
    return *solver_;
  }

  std::optional<eig::Solver> solver_;
};

void raise_as_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const eig::Error& error) {
    const std::string_view message = error.what();
    const nb::object raised =
        nb::module_::import_("eigmg._errors")
            .attr("from_library")(static_cast<int>(error.code()), nb::bytes(message.data(), message.size()),
                                  error.input_overwritten(), error.bytes_needed(), error.bytes_available(),
                                  error.leading_minor(), error.metric_condition());
    if (const auto entry = error.entry()) raised.attr("entry") = std::pair(entry->row, entry->column);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // A forked child leaves its parent's solvers alone.
  nb::register_exception_translator(raise_as_python);

  nb::class_<Borrowed>(module, "Borrowed")
      .def(nb::init<decltype(Borrowed::array)>())
      .def_prop_ro("address",
                   [](const Borrowed& self) { return reinterpret_cast<std::uintptr_t>(self.array.data()); })
      .def_prop_ro("strides", [](const Borrowed& self) {
        return std::pair(self.array.stride(0), self.array.stride(1));
      });
  nb::class_<Factored>(module, "Factored")
      .def_ro("dropped", &Factored::dropped)
      .def_ro("condition", &Factored::condition);
  nb::class_<Solver>(module, "Solver")
      .def(nb::init<>())
      .def("factor", &Solver::factor)
      .def("solve", &Solver::solve, nb::arg("dtype"), nb::arg("n"), nb::arg("a"), nb::arg("b").none(),
           nb::arg("form"), nb::arg("u").none(), nb::arg("functions"), nb::arg("settings"),
           nb::arg("progress").none());
  module.def("option_groups", [] {
    nb::dict groups;
    for (const eig::OptionInfo& option : eig::Options::list()) groups[nb::cast(option.name)] = option.group;
    return groups;
  });
  module.def("version", eig::version);
  module.def("describe_system", eig::describe_system,
             "The version, the libraries in use, the GPUs and the memory, as lines for people to read.");
}
