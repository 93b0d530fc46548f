package campaign

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// version1Builtins has the values that built-in campaigns had in format version 1, where they differ.
var version1Builtins = map[string]string{
	defaultName:   "protocol: gated",
	"temperature": "temperatures: 44..52+4\nwindow: 1s\nrounds: 4",
}

// asInVersion1 returns a file's settings with the meaning that they had before there was a choice of protocol.
func asInVersion1(written settings, file origin) settings {
	s := must(parseFile(version1Builtins[defaultName], origin{file: defaultsFile}))
	maps.Copy(s, written)
	if name, isBuiltin := strings.CutPrefix(file.file, builtinPrefix); isBuiltin && version1Builtins[name] != "" {
		maps.Copy(s, must(parseFile(version1Builtins[name], file)))
	}
	return s
}

// firstAtlas has the values that the built-in atlas was first released with, where they differ.
const firstAtlas = `rounds: 2
workloads: [read@10//28//46%, read-l2@3//15//30%, read-l1@10//45//80%, read-shared@10//50//90%,
  fma@6//28//50%, fma-fp64@4//20//36%, fma-fp16@4//20//36%, imad@6//28//50%,
  mma-fp16@4//16//28%, mma-bf16@4//17//30%, mma-int8@4//22//40%, mma-fp8@4//17//30%]`

// asEarlier returns a file's settings as each release that may have stored a campaign had them, the latest first.
func asEarlier(written settings, file origin, was stored) []settings {
	if was.Protocol == "" {
		return []settings{asInVersion1(written, file)}
	}
	if file.file != builtinPrefix+"atlas" {
		return nil
	}
	first := maps.Clone(written)
	maps.Copy(first, must(parseFile(firstAtlas, file)))
	return []settings{written, first}
}

// Resuming returns the campaign that c stands for in a directory that stores the given one. That is c
// itself, unless an earlier release began the run: the same command then still means what it did.
func (c *Campaign) Resuming(storedJSON json.RawMessage) *Campaign {
	var was stored
	if json.Unmarshal(storedJSON, &was) != nil || c.earlier == nil {
		return c
	}
	readings := c.earlier(was)
	if readings == nil {
		return c
	}
	return slices.MinFunc(readings, func(a, b *Campaign) int {
		return len(a.Differences(storedJSON)) - len(b.Differences(storedJSON))
	})
}
