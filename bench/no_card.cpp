// Stands in for cuda/card.cpp in a build without the CUDA toolkit.
#include "card.hpp"

namespace eig::bench {

std::unique_ptr<Card> open_card(int /*ordinal*/) {
  throw Error(ErrorCode::no_device,
              "--resident and --compare need a GPU, and this build has no CUDA backend");
}

}  // namespace eig::bench
