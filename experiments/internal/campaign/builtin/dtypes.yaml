# Numbers as programs hold them: five types, small integers and sparse values.

patterns:
  - normal:fp32//fp16//bf16//fp8//int8
  - uniform:fp32//fp16//bf16//fp8//int8
  - int:4//8//16      # small values of either sign in 32-bit words
  - uint:8
  - sparse:0.5//0.9   # the share of zeros
window: 1s
rounds: 4
perf: false
