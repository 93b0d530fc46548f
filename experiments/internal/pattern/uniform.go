package pattern

func init() {
	register(Family{"uniform:DTYPE", "values uniform from -1 to 1 as fp32, fp16, bf16 or fp8, or over all of int8", "uniform:fp16"}, func(params, _ string) (source, error) {
		f, err := parseFormat(params)
		return uniform(f), err
	})
}

func uniform(f format) generator {
	g := random // which gives every integer the same chance
	if f.order == signMagnitude {
		g = generator{entry: "fill_uniform", args: []any{f.bits(), f.mantissa}, word: f.numbers(nil)}
	}
	g.name, g.dtype = "uniform:"+f.name, f.dtype
	return g
}
