# The original bit-flip protocol: 10 rounds of 10 s on the scalar copy.
# Use it to compare with published results. Unlike the original, it balances the order
# and verifies every byte.

workloads: [copy-scalar]
patterns: [zeros, ones, random]
sizes: [1GiB]
protocol: gated
window: 10s
rounds: 10
perf: false
