#include "kernels/kernels.h"

#include <cstdlib>

namespace scr {

std::optional<Kernels> with_regressor(std::optional<Kernels> base, const char* name,
                                      decltype(Kernels::run_network) run_network) {
  if (base) {
    base->name = name;
    base->run_network = run_network;
  }
  return base;
}

std::vector<Kernels> available_kernels() {
  std::vector<Kernels> targets;
  for (const auto target : {avx512_vnni_kernels, avx_vnni_kernels, avx2_kernels, neon_dot_kernels,
                            neon_kernels, wasm_kernels, portable_kernels}) {
    if (const std::optional<Kernels> kernels = target()) targets.push_back(*kernels);
  }
  return targets;
}

const Kernels& chosen_kernels() {
  static const Kernels chosen = [] {
    const std::vector<Kernels> targets = available_kernels();
    const char* wanted = std::getenv("SCRALIGN_KERNELS");
    for (const Kernels& target : targets) {
      if (wanted && std::strcmp(wanted, target.name) == 0) return target;
    }
    return targets.front();
  }();
  return chosen;
}

}  // namespace scr
