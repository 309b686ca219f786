#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace scr {

// Memory to run the network of any one of some stages or tiers.
struct NetworkScratch {
  template <typename Owners>
  explicit NetworkScratch(const Owners& owners) {
    int tape_size = 0, result_count = 0;
    for (const auto& owner : owners) {
      tape_size = std::max(tape_size, owner.network.tape_size);
      result_count = std::max(result_count, owner.network.result_count);
    }
    tape = Buffer(tape_size);
    results.resize(result_count);
  }

  // The network's inputs are on the tape.
  const float* run(const Network& network, const Kernels& kernels) {
    for (const Block& block : network.blocks) kernels.run_block(block, tape.data(), results.data());
    return results.data();
  }

  Buffer tape;
  std::vector<float> results;
};

}  // namespace scr
