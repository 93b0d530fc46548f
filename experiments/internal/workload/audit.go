package workload

import "math"

// Tensor cores and cuBLAS round in ways that differ between cards, but give the same bits every time. So their work
// is verified in two steps. Load does it once and audits that result against plain arithmetic, within what rounding
// can explain. After a trial, the output must equal the audited one to the last bit.

// underflow is as in audit.cu.
const underflow = 0x1p-100

// A dot is a sum of products and the scale of its rounding errors, as in audit.cu.
type dot struct{ sum, scale float64 }

// add takes the products of the elements of a and b.
func (d *dot) add(f format, a, b []uint32) {
	least := f.Value(1 << f.Mantissa)
	for i := range uint64(len(a)) * 32 / uint64(f.Bits) {
		x, y := f.element(a, i), f.element(b, i)
		d.sum, d.scale = d.sum+x*y, d.scale+max(math.Abs(x), least)*max(math.Abs(y), least)
	}
}

func (d dot) isNear(got, factor, tolerance, slack float64) bool {
	return math.Abs(got-factor*d.sum) <= factor*tolerance*d.scale+slack
}
