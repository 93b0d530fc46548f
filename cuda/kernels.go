package cuda

import (
	"embed"
	"io/fs"
	"regexp"
)

//go:embed ptx/*.ptx
var embedded embed.FS

// Kernels returns the names of the embedded kernels.
func Kernels() (names []string) {
	entry := regexp.MustCompile(`\.entry\s+(\w+)`)
	paths, _ := fs.Glob(embedded, "ptx/*.ptx") // embedded files do not fail
	for _, path := range paths {
		ptx, _ := embedded.ReadFile(path)
		for _, m := range entry.FindAllSubmatch(ptx, -1) {
			names = append(names, string(m[1]))
		}
	}
	return names
}
