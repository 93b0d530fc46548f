# Zeros against random data at sizes from inside the L2 cache to far beyond it.
# A copy touches two buffers, so on a card with 50 MB of L2 the change comes near 16 to 32 MiB.

patterns: [zeros, random]
sizes: [4MiB..64MiB x2, 256MiB, 1GiB]
window: 1.5s  # memory power is an average over a second, so a shorter window has none
rounds: 4
perf: false
