package cuda

import _ "embed" // for DispatchPTX

// DispatchPTX is the module of empty kernels, for a test that loads it from a file.
//
//go:embed ptx/dispatch.ptx
var DispatchPTX []byte
