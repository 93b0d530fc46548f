# A kernel of your own on three patterns: flipwatt run kernels.yaml
kernels:
  - name: stride-copy
    path: kernels.ptx
    entry: stride_copy
    grid: 4096
    block: 256
    args: [out, in, u64:size/8]
    bytes: 2          # one buffer read, one written
    check: pattern    # the output must equal the pattern
patterns: [zeros, ones, random]
rounds: 6
perf: false
