package pattern

import "github.com/flipwatt/flipwatt/experiments/internal/tensor"

func init() {
	register(Family{
		"uniform:DTYPE", "floats uniform from -1 to 1, or integers over all of int8 or int4", "uniform:fp16",
	}, parseUniform)
}

func parseUniform(params string, _ *recipe) (source, error) {
	t, err := parseType(params, formats)
	if err != nil {
		return nil, err
	}
	g := random // which gives every integer the same chance
	if t.Kind == tensor.Float {
		g = numbers(t, nil, "fill_uniform")
	}
	g.name, g.element = "uniform:"+t.Name, t
	return g, nil
}
