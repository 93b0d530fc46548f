# Power against how far apart data must lie to be alike.
# Sorted numbers, counters and indices are alike nearby, and differ further away.

patterns:
  - random
  - toggle:0:4//16//64//128//256//512//2048//8192//65536//524288//4194304  # random bytes that repeat
  - toggle:1:64//128//256//1024//16384                                     # or alternate with their complement
  - toggle:0.0625//0.008//0.001//0.0001//0.00001                           # bits that change ever more rarely
  - toggle:0.03//0.001:4
  - toggle:0.125:8//128
  - block:1024//8192//131072
  - uint:16//24
  - const:0xFF//0xFFFFF
rounds: 4
perf: false
