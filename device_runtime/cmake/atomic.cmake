# ARMv6, for which 32-bit Raspberry Pi OS compiles, has its 64-bit atomics in a library.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #include <atomic>
  std::atomic<unsigned long long> count;
  int main() { return count.exchange(1) != 0; }" SCRALIGN_HAS_BUILT_IN_ATOMICS)
if(NOT SCRALIGN_HAS_BUILT_IN_ATOMICS)
  set(atomic_library atomic)
endif()
