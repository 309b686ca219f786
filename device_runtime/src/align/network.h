#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace scr {

// Memory to run the network of any one of some stages or tiers.
struct NetworkScratch {
  template <typename Owners>
  explicit NetworkScratch(const Owners& owners) {
    int activation_count = 0, result_count = 0;
    for (const auto& owner : owners) {
      activation_count = std::max(activation_count, owner.network.activation_count);
      result_count = std::max(result_count, owner.network.result_count);
    }
    activations = Buffer(activation_count);
    results.resize(result_count);
  }

  // The network's inputs are among the activations.
  const float* run(const Network& network, const Kernels& kernels) {
    kernels.run_network(network, activations.data(), results.data());
    return results.data();
  }

  Buffer activations;
  std::vector<float> results;
};

}  // namespace scr
