package experiments_test

import (
	"fmt"

	"github.com/flipwatt/flipwatt/experiments"
)

func ExampleRegisterPattern() {
	gray := func(index, _ uint64) uint32 { return uint32(index ^ index>>1) }
	if err := experiments.RegisterPattern("gray", "a counter in Gray code", gray); err != nil {
		fmt.Println(err)
	}
	for _, p := range experiments.Patterns() {
		if p.Syntax == "gray" {
			fmt.Println(p.Example+":", p.Summary)
		}
	}
	fmt.Println(experiments.RegisterPattern("zeros", "", gray))
	// Output:
	// gray: a counter in Gray code
	// pattern name "zeros" is taken: choose another
}
