package pattern

// A dtype is the type of a pattern's elements, as far as transforms need to know it.
type dtype struct {
	bytes uint32
	order order
}

// An order is how an element's bits encode its rank.
type order int

const (
	unsigned order = iota
	twosComplement
	signMagnitude // every floating-point format
)

// plainWords is the type of patterns that are bits rather than numbers.
var plainWords = dtype{4, unsigned}
