#include "compat/solver/mpi/answers.hpp"

namespace eig::compat {

namespace {

eigmg_answer answer(const eigmg_call* call) {
  return call->routine->dialect == EIGMG_ELPA ? answer_elpa(Arguments(*call))
                                              : answer_scalapack(Arguments(*call));
}

}  // namespace

extern "C" EIGMG_EXPORT const struct eigmg_entries eigmg_entries {
  answer, nullptr, nullptr, nullptr, nullptr
};

}  // namespace eig::compat
