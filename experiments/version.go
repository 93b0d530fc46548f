package experiments

import "runtime/debug"

const modulePath = "github.com/flipwatt/flipwatt"

// Version is the version of flipwatt in this binary, as Go's build recorded it from git.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
