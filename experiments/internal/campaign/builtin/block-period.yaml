# Power against the length of alternating runs of ones and zeros.
# Half of the bits are set in each; only the distance between changes differs.

patterns:
  - block:1..256x2  # in 4-byte words
window: 1s
rounds: 4
perf: false
