package campaign

import (
	"encoding/json"
	"maps"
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

// Resuming returns the campaign that c stands for in a directory that stores the given one. That is c
// itself, unless a release without a choice of protocol began the run: the same command then still means
// what it did.
func (c *Campaign) Resuming(storedJSON json.RawMessage) *Campaign {
	var was stored
	if json.Unmarshal(storedJSON, &was) == nil && was.Protocol == "" && c.version1 != nil {
		if old, err := c.version1(); err == nil {
			return old
		}
	}
	return c
}
