/* A QEMU plugin that prints how many instructions a program executed. Given any argument, it also
 * prints how many bytes a first-level data cache of 32 KB would have fetched.
 * Debian ships no header for plugins, so the few calls are declared here, as in version 1 of the
 * interface (QEMU 6 to 8). */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

struct qemu_plugin_tb;
struct qemu_plugin_insn;
enum { kInlineAdd = 0, kNoRegisters = 0, kReadsAndWrites = 3 };

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb* block);
struct qemu_plugin_insn* qemu_plugin_tb_get_insn(const struct qemu_plugin_tb* block, size_t index);
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb* block, int operation,
                                              void* counter, uint64_t amount);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn* instruction,
                                      void (*callback)(unsigned, uint32_t, uint64_t, void*),
                                      int flags, int accesses, void* data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*callback)(uint64_t, struct qemu_plugin_tb*));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void*), void* data);

enum { kLineBytes = 64, kSets = 128, kWays = 4 };

int qemu_plugin_version = 1;
static int counts_bytes;
static uint64_t executed, fetched;
/* In each set, the most recently used line comes first. */
static uint64_t cache[kSets][kWays];

static void on_access(unsigned processor, uint32_t info, uint64_t address, void* data) {
  (void)processor, (void)info, (void)data;
  const uint64_t line = address / kLineBytes;
  uint64_t* const set = cache[line % kSets];
  uint64_t moving = line;
  for (int way = 0; way < kWays; ++way) {
    const uint64_t held = set[way];
    set[way] = moving;
    if (held == line) return;
    moving = held;
  }
  fetched += kLineBytes;
}

static void on_translation(uint64_t id, struct qemu_plugin_tb* block) {
  (void)id;
  const size_t count = qemu_plugin_tb_n_insns(block);
  qemu_plugin_register_vcpu_tb_exec_inline(block, kInlineAdd, &executed, count);
  for (size_t i = 0; counts_bytes && i < count; ++i) {
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), on_access, kNoRegisters,
                                     kReadsAndWrites, NULL);
  }
}

static void print_counts(uint64_t id, void* data) {
  (void)id, (void)data;
  fprintf(stderr, "%" PRIu64 " %" PRIu64 "\n", executed, fetched);
}

int qemu_plugin_install(uint64_t id, const void* info, int count, char** arguments) {
  (void)info, (void)arguments;
  counts_bytes = count > 0;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, print_counts, NULL);
  return 0;
}
