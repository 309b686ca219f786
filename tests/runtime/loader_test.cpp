// Damage to each field that steers memory access. Usage: loader_test MODEL STEP,
// which tries every STEPth kind of damage.
#include <cstring>

#include "fuzz.h"
#include "model/checksum.h"

namespace {

uint32_t read_word(const Bytes& file, size_t offset) {
  uint32_t word;
  std::memcpy(&word, &file[offset], 4);
  return word;
}

void write_word(Bytes& file, size_t offset, uint32_t word) { std::memcpy(&file[offset], &word, 4); }

}  // namespace

int main(int, char** arguments) {
  CHECK(scr::crc32(reinterpret_cast<const uint8_t*>("123456789"), 9) == 0xCBF43926);
  const Bytes original = read_file(arguments[1]);
  CHECK(loads_and_works(original));

  // The fields that steer memory access sit in the table and at the start of each section.
  std::vector<size_t> starts{16};
  for (uint32_t i = 0; i < read_word(original, 16); ++i)
    starts.push_back(read_word(original, 24 + 12 * i));
  int refused = 0, accepted = 0, tried = 0;
  const int step = std::atoi(arguments[2]);
  for (const size_t start : starts) {
    for (size_t offset = start; offset < std::min(start + 320, original.size() - 4); offset += 4) {
      const uint32_t old = read_word(original, offset);
      constexpr uint32_t kNotANumber = 0x7FC00000, kMillion = 0x49742400;
      for (const uint32_t word :
           {0u, ~0u, 0x7FFFFFFFu, kNotANumber, kMillion, old + 1, old + 16, old * 2}) {
        if (++tried % step) continue;
        Bytes file = original;
        write_word(file, offset, word);
        ++(loads_and_works(file) ? accepted : refused);
      }
    }
    CHECK(start + 8 >= original.size() ||
          !loads_and_works({original.begin(), original.begin() + start + 8}));
  }
  CHECK(refused > 100 / step && accepted > 100 / step);
}
