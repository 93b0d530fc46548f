// What kernels need whose threads work together, or that must use one certain instruction.
#pragma once
#include "words.h"

enum { WARP = 32 };

// The types of a tensor core's operands.
enum class Operands { FP16, BF16, INT8, FP8 };

#ifdef FLIPWATT_HOST
#include "host_block.h"
#else
// A kernel for blocks of up to that many threads, which may share memory and wait for each other.
// All threads of a block must meet the same barriers and tensor-core instructions.
#define BLOCK_KERNEL(name, threads, ...) \
  extern "C" __attribute__((global, launch_bounds(threads, 1))) void name(__VA_ARGS__)
#define METHOD __attribute__((device, always_inline))
// A kernel may have one such array.
#define SHARED(type, name, count) static __attribute__((shared, aligned(128))) type name[count]

DEVICE void barrier() { __syncthreads(); }

// take_number gives all lanes of a warp the same next number from a counter, which goes back to 0 after the last.
// The counter has a word for each lane, as the fake driver needs.
DEVICE u32 take_number(u32 *counter, u32 last) {
  u32 number = 0;
  if (thread_in_block() % WARP == 0) number = __nvvm_atom_inc_gen_ui(counter, last);
  return __nvvm_shfl_sync_idx_i32(~0u, number, 0, WARP - 1);
}

DEVICE u32x4 load_past_l1(const u32x4 *at) {
  u32x4 v;
  asm volatile("ld.global.cg.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(at));
  return v;
}

DEVICE u32x4 load_through_l1(const u32x4 *at) {
  u32x4 v;
  asm volatile("ld.global.ca.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(at));
  return v;
}

// Two fp16 numbers.
struct f16x2 { u32 bits; };

// sum += a × b, with one rounding.
DEVICE void multiply_add(float &sum, float a, float b) {
  asm volatile("fma.rn.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(a), "f"(b));
}
DEVICE void multiply_add(double &sum, double a, double b) {
  asm volatile("fma.rn.f64 %0, %1, %2, %0;" : "+d"(sum) : "d"(a), "d"(b));
}
DEVICE void multiply_add(f16x2 &sum, f16x2 a, f16x2 b) {
  asm volatile("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(sum.bits) : "r"(a.bits), "r"(b.bits));
}
DEVICE void multiply_add(u32 &sum, u32 a, u32 b) {
  asm volatile("mad.lo.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
}

// A warp adds the product of 16 rows of A and 8 columns of B, each of 32 bytes, to 16 × 8 sums: floats or,
// for INT8, integers. Lane 4g + t holds words t and t + 4 of row g in a[0] and a[2], of row g + 8 in a[1] and a[3],
// and of column g in b[0] and b[1]. Its sums are columns 2t and 2t + 1 of row g, and then of row g + 8.
template <Operands type> DEVICE void warp_product(u32 *sums, const u32 *a, const u32 *b) {
#define MMA(shape, types) \
  asm volatile("mma.sync.aligned." shape ".row.col." types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (type == Operands::FP16) MMA("m16n8k16", "f32.f16.f16.f32");
  if constexpr (type == Operands::BF16) MMA("m16n8k16", "f32.bf16.bf16.f32");
  if constexpr (type == Operands::INT8) MMA("m16n8k32", "s32.s8.s8.s32");
  if constexpr (type == Operands::FP8) MMA("m16n8k32", "f32.e4m3.e4m3.f32");
#undef MMA
}

// Between ordinary stores to shared memory and the barrier after which group_products reads them.
DEVICE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Four warps in a row do, for s below 4 and j below 8, the FP8 warp_product of sums + 4j, a + 4s and tile s + j of b.
// b is in shared memory, and its word 64 × tile + 32h + lane is that lane's b[h].
DEVICE void group_products(u32 *sums, const u32 *a, const u32 *b) {
  // In units of 16 bytes: the address, the step to a column's second half, and the step to the next 8 columns.
  u64 address;
  asm("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(b));
  const u64 tile = 16, first = (address >> 4 & 0x3fff) | tile / 2 << 16 | tile << 32;
#define WGMMA(a, b) \
  "wgmma.mma_async.sync.aligned.m64n64k32.f32.e4m3.e4m3 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {" a "}, " b ", 1, 1, 1;\n"
#define FOUR(kind, at, i) kind(at[i]), kind(at[i + 1]), kind(at[i + 2]), kind(at[i + 3])
#define SIXTEEN(kind, at, i) FOUR(kind, at, i), FOUR(kind, at, i + 4), FOUR(kind, at, i + 8), FOUR(kind, at, i + 12)
  asm volatile("wgmma.fence.sync.aligned;\n"
               WGMMA("%32,%33,%34,%35", "%48") WGMMA("%36,%37,%38,%39", "%49")
               WGMMA("%40,%41,%42,%43", "%50") WGMMA("%44,%45,%46,%47", "%51")
               "wgmma.commit_group.sync.aligned;\n"
               "wgmma.wait_group.sync.aligned 0;"
               : SIXTEEN("+r", sums, 0), SIXTEEN("+r", sums, 16)
               : SIXTEEN("r", a, 0), "l"(first), "l"(first + tile), "l"(first + 2 * tile), "l"(first + 3 * tile)
               : "memory");
#undef WGMMA
#undef FOUR
#undef SIXTEEN
}
#endif
