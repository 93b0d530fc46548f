# Power against the share of bits that change from one 32-byte sector to the next.
# Half of the bits are set in each. The last few change from one 4-byte word to the next instead.

patterns:
  - toggle:0..1+1/4        # at 32 bytes
  - toggle:1/4//1/2//1:4   # at 4 bytes
window: 1s
rounds: 4
perf: false
