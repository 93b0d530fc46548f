package tensorfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var indexStart = regexp.MustCompile(`^\x{FEFF}?\s*\{\s*"(metadata|weight_map)"`)

// readIndex returns the shard of each tensor if f is the index of a checkpoint, and otherwise nil.
func readIndex(f *stableFile) (map[string]string, error) {
	name := strings.ToLower(f.path)
	stream := f.stream()
	start, _ := stream.Peek(64) // a file that cannot be read fails again later
	if !strings.HasSuffix(name, ".json") && !indexStart.Match(start) {
		return nil, nil
	}
	text, err := io.ReadAll(io.LimitReader(stream, maxHeaderBytes))
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(name, ".index.json") && !bytes.Contains(text, []byte(`"weight_map"`)) {
		return nil, nil
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	switch err = json.Unmarshal(bytes.TrimPrefix(text, []byte(byteOrderMark)), &index); {
	case f.size() > maxHeaderBytes:
		err = errLongHeader
	case err != nil:
		if _, impostor := identify(f); impostor != nil {
			return nil, impostor
		}
		err = fmt.Errorf("%w; %s", err, fetchAgain)
	case len(index.Shards) == 0:
		err = fmt.Errorf("it has no weight_map; %s", fetchAgain)
	case len(index.Shards) > maxTensors:
		err = errTooManyTensors
	default:
		return index.Shards, nil
	}
	return nil, fmt.Errorf("%s cannot be read as a checkpoint's index: %w. %s", f.path, err, plainRemedy)
}

// openIndexed takes the tensors that an index lists, shard by shard in order of name.
func openIndexed(index *stableFile, shardOf map[string]string) (*Contents, error) {
	all, listed := &Contents{files: []*stableFile{index}}, maps.Clone(shardOf)
	for _, name := range slices.Compact(slices.Sorted(maps.Values(shardOf))) {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s names the shard %q, which is outside its folder: put the shards beside it",
				index.path, name)
		}
		shard, err := openShard(filepath.Join(filepath.Dir(index.path), name))
		if err != nil {
			return nil, fmt.Errorf("a shard of %s is not usable: %w", filepath.Base(index.path), err)
		}
		shard.entries = slices.DeleteFunc(shard.entries, func(e entry) bool {
			inIndex := listed[e.Name] == name
			if inIndex {
				delete(shardOf, e.Name)
			} else if listed[e.Name] == "" && e.Bytes > 0 {
				shard.omit("without tensors that the index does not list")
			}
			return !inIndex
		})
		all.join(shard)
	}
	if len(shardOf) > 0 {
		missing := slices.Min(slices.Collect(maps.Keys(shardOf)))
		return nil, fmt.Errorf("%s lists tensor %q, which %s lacks: download the index and its shards again",
			index.path, missing, shardOf[missing])
	}
	return all, nil
}

func openShard(path string) (*Contents, error) {
	f, err := statFile(path)
	if err != nil {
		return nil, err
	}
	c, err := readTensors(f)
	if err == nil && c.Format == Plain {
		err = fmt.Errorf("%s is in no format that holds tensors: %s", path, fetchAgain)
	}
	return c, err
}
