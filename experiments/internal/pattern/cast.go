package pattern

import "github.com/flipwatt/flipwatt/experiments/internal/tensor"

var castTypes = append([]*tensor.Type{tensor.FP64, tensor.Int32, tensor.Int16, tensor.Uint8}, formats...)

func init() {
	registerTransform(Family{
		"+cast:DTYPE", "convert each element, rounding to nearest and without scaling", "normal:fp32+cast:e5m2",
	}, func(params string) (transform, error) {
		to, err := parseType(params, castTypes)
		if err != nil {
			return transform{}, err
		}
		return transform{name: "+cast:" + to.Name, apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
			if t.Type == to {
				return t, nil
			}
			return t.Map(to, func(code uint64) uint64 { return to.Code(t.Type.Value(code)) }), needNumbers(t)
		}}, nil
	})
}
