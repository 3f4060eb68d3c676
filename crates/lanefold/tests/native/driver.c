// Runs a kernel's work-items as threads: driver ITEMS GROUP SCALAR OUTPUT_BYTES < input > output
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void test(const void *in, void *out, uint32_t scalar);

static _Alignas(64) char in[1 << 16], out[1 << 20];
static uint32_t group, scalar;
static _Thread_local uint32_t item;
static pthread_barrier_t barrier;

uint32_t item_id(void) __asm__("host.workitem.id.x");
uint32_t item_id(void) { return item; }
uint32_t group_id(void) __asm__("host.workgroup.id.x");
uint32_t group_id(void) { return group; }
void wait_for_group(void) __asm__("host.s.barrier");
void wait_for_group(void) { pthread_barrier_wait(&barrier); }

static void *run_item(void *id) {
  item = (uintptr_t)id;
  test(in, out, scalar);
  return NULL;
}

int main(int count, char **arguments) {
  if (count != 5 || !fread(in, 1, sizeof in, stdin)) return 1;
  uintptr_t items = atoi(arguments[1]);
  group = atoi(arguments[2]);
  scalar = strtoul(arguments[3], NULL, 10);
  pthread_t threads[64];
  pthread_barrier_init(&barrier, NULL, items);
  for (uintptr_t id = 0; id < items; id++) pthread_create(&threads[id], NULL, run_item, (void *)id);
  for (uintptr_t id = 0; id < items; id++) pthread_join(threads[id], NULL);
  return !fwrite(out, atoi(arguments[4]), 1, stdout);
}
