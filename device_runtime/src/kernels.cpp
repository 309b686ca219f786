#include "kernels.h"

#include <cstdlib>

namespace scr {

std::vector<const Kernels*> available_kernels() {
  std::vector<const Kernels*> targets{avx2_kernels(), portable_kernels()};
  targets.erase(std::remove(targets.begin(), targets.end(), nullptr), targets.end());
  return targets;
}

const Kernels& chosen_kernels() {
  static const Kernels* const chosen = [] {
    const std::vector<const Kernels*> targets = available_kernels();
    const char* wanted = std::getenv("SCRALIGN_KERNELS");
    for (const Kernels* target : targets) {
      if (wanted && std::strcmp(wanted, target->name) == 0) return target;
    }
    return targets.front();
  }();
  return *chosen;
}

}  // namespace scr
