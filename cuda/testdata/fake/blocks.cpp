// Blocks whose threads wait for each other. Each thread has a stack, and they take turns on one host thread.
#include <ucontext.h>

#include <memory>

#include "fake.h"
#include "registry.h"

namespace {

enum { STACK_BYTES = 32 << 10 };

// swapcontext makes a system call, so it only starts a thread; these jumps do the rest.
using Place = void *[5];
[[gnu::noinline, noreturn]] void jump(Place to) { __builtin_longjmp(to, 1); }
[[gnu::noinline]] void switch_to(Place from, Place to) {
  if (!__builtin_setjmp(from)) jump(to);
}

struct Block {
  void (*body)(void *, unsigned);
  void *context;
  struct Thread { Place place; bool done; };
  std::vector<Thread> threads;
  unsigned running, waits;
  Place scheduler;
  alignas(128) char shared[BLOCK_SHARED_BYTES], exchange[BLOCK_EXCHANGE_BYTES];
};
thread_local Block *block;

void thread_main() {
  block->body(block->context, block->running);
  block->threads[block->running].done = true;
  jump(block->scheduler);
}

[[gnu::noinline]] void start_thread(char *stack) {
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {stack, 0, STACK_BYTES};
  makecontext(&start, thread_main, 0);
  if (!__builtin_setjmp(block->scheduler)) setcontext(&start);
}

}  // namespace

void run_block(unsigned threads, void (*body)(void *, unsigned), void *context) {
  std::unique_ptr<Block> b(new Block{body, context, std::vector<Block::Thread>(threads)});
  std::unique_ptr<char[]> stacks(new char[(size_t)threads * STACK_BYTES]);
  block = b.get();
  memset(b->shared, 0xa7, sizeof b->shared);
  for (b->running = 0; b->running < threads; b->running++) start_thread(&stacks[(size_t)b->running * STACK_BYTES]);
  for (;;) {
    unsigned done = 0;
    for (auto &thread : b->threads) done += thread.done;
    if (done == threads) return;
    if (done) {
      fprintf(stderr, "fake driver: %u of %u threads ended while the others wait at a barrier\n", done, threads);
      abort();
    }
    b->waits++;
    for (b->running = 0; b->running < threads; b->running++) switch_to(b->scheduler, b->threads[b->running].place);
  }
}

void wait_for_block() { switch_to(block->threads[block->running].place, block->scheduler); }
unsigned waits_so_far() { return block->waits; }
void *block_shared() { return block->shared; }
void *block_exchange() { return block->exchange; }
