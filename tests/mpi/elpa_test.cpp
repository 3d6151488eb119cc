// libeigmg_elpa beside the ELPA that it stands in front of. EIGMG_MIN_N chooses which one answers.
#include "mpi/job.hpp"
#include "support/environment.hpp"

using namespace eig;
using namespace eig::solve_test;

extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);

int elpa_init(int version);
void* elpa_allocate(int* status);
void elpa_deallocate(void* handle, int* status);
void elpa_set_integer(void* handle, const char* name, int value, int* status);
int elpa_setup(void* handle);
void elpa_eigenvectors_a_h_a_dc(void* handle, Entry* a, double* w, Entry* z, int* status);
void elpa_eigenvalues_a_h_a_dc(void* handle, Entry* a, double* w, int* status);
void elpa_cholesky_a_h_a_dc(void* handle, Entry* a, int* status);
void elpa_generalized_eigenvectors_dc(void* handle, Entry* a, Entry* b, double* w, Entry* z, int decomposed,
                                      int* status);
}

namespace {

constexpr int kOrder = 37, kWanted = 20, kElpaBlock = 4, kVersion = 20221109;

// ELPA takes whole matrices, with no gap between their columns.
struct Array : Part<Entry> {
  explicit Array(const Dense& whole) : Part(whole_grid(kElpaBlock, kElpaBlock), kOrder, kOrder) {
    ld = std::ssize(own_rows);
    for_each([&](Entry& entry, Index i, Index j) { entry = whole(i, j); });
  }
};

class Elpa {
 public:
  Elpa() {
    const Array shape(Dense(kOrder, kOrder));
    const auto& [rows, columns] = shape.layout;
    Cblacs_get(-1, 0, &context_);
    Cblacs_gridinit(&context_, "R", rows.processes, columns.processes);
    CHECK(elpa_init(kVersion) == 0);
    handle = elpa_allocate(&status);
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, Index>>{
             {"na", kOrder},
             {"nev", kWanted},
             {"nblk", kElpaBlock},
             {"local_nrows", rows.held(kOrder)},
             {"local_ncols", columns.held(kOrder)},
             {"mpi_comm_parent", MPI_Comm_c2f(MPI_COMM_WORLD)},
             {"process_row", rows.own},
             {"process_col", columns.own},
             {"blacs_context", context_}}) {
      elpa_set_integer(handle, name, static_cast<int>(value), &status);
    }
    CHECK(elpa_setup(handle) == 0);
  }
  Elpa(const Elpa&) = delete;
  Elpa& operator=(const Elpa&) = delete;
  ~Elpa() {
    elpa_deallocate(handle, &status);
    Cblacs_gridexit(context_);
  }

  void* handle = nullptr;
  int status = 1;

 private:
  int context_ = -1;
};

double distance(const auto& x, const auto& y) {
  double sum = 0;
  for (std::size_t k = 0; k < x.size(); ++k) sum += std::abs(x[k] - y[k]);
  return sum;
}

}  // namespace

TEST_CASE("the wanted eigenvectors come with all eigenvalues") {
  const test::Variable least("EIGMG_MIN_N", "0"), ranks("EIGMG_RANKS", GENERATE("", "1"));
  Elpa elpa;
  const Dense a = random_hermitian(kOrder);
  Array in(a), z(a);
  std::vector<double> w(kOrder), alone(kOrder);
  elpa_eigenvectors_a_h_a_dc(elpa.handle, in.entries.data(), w.data(), z.entries.data(), &elpa.status);
  CHECK(elpa.status == 0);
  CHECK(in.entries == Array(a).entries);  // ELPA itself would have overwritten it.
  CHECK(distance(w, reference_values(a)) < 1e-11);
  CHECK(measure(a, std::max(-w.front(), w.back()), {w.begin(), w.begin() + kWanted}, z.collect(kWanted),
                Precision::z)
            .ok);
  elpa_eigenvalues_a_h_a_dc(elpa.handle, in.entries.data(), alone.data(), &elpa.status);
  CHECK(distance(alone, w) < 1e-11);
}

TEST_CASE("the Cholesky factor is ELPA's, and a matrix that has none is an error") {
  Elpa elpa;
  Dense b = random_hermitian(kOrder);
  Array indefinite(b);
  for (Index i = 0; i < kOrder; ++i) b(i, i) += kOrder;
  Array theirs(b), ours(b);
  elpa_cholesky_a_h_a_dc(elpa.handle, theirs.entries.data(), &elpa.status);
  const test::Variable least("EIGMG_MIN_N", "0");
  elpa_cholesky_a_h_a_dc(elpa.handle, ours.entries.data(), &elpa.status);
  CHECK(elpa.status == 0);
  CHECK(distance(ours.entries, theirs.entries) < 1e-12);
  const std::vector<Entry> before = indefinite.entries;
  elpa_cholesky_a_h_a_dc(elpa.handle, indefinite.entries.data(), &elpa.status);
  CHECK(elpa.status != 0);
  CHECK(indefinite.entries == before);
}

TEST_CASE("either library takes the decomposed B that the other has left") {
  Elpa elpa;
  const Dense a = random_hermitian(kOrder);
  Dense b = a;
  for (Index i = 0; i < kOrder; ++i) b(i, i) += kOrder + static_cast<double>(i);
  std::array<Array, 2> metrics{Array(b), Array(b)};
  for (const int decomposed : {0, 1}) {
    for (const int ours : {0, 1}) {
      CAPTURE(decomposed, ours);
      const test::Variable least("EIGMG_MIN_N", ours == 1 ? "0" : "1000");
      Array in(a), z(a);
      std::vector<double> w(kOrder);
      elpa_generalized_eigenvectors_dc(elpa.handle, in.entries.data(),
                                       metrics.at(ours == decomposed ? 0 : 1).entries.data(), w.data(),
                                       z.entries.data(), decomposed, &elpa.status);
      CHECK(elpa.status == 0);
      w.resize(kWanted);
      CHECK(measure(Pencil{a, b, Form::ax_lambda_bx}, 1, w, z.collect(kWanted), Precision::z).ok);
    }
    CHECK(distance(metrics[0].entries, metrics[1].entries) < 1e-13);
  }
}
