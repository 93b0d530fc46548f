package tensorfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
	all := &Contents{files: []*stableFile{index}}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(shardOf))) {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s names the shard %q, which is outside its folder: put the shards beside it",
				index.path, name)
		}
		shard, err := openShard(filepath.Join(filepath.Dir(index.path), name))
		if err != nil {
			return nil, fmt.Errorf("a shard of %s is not usable: %w", filepath.Base(index.path), err)
		}
		for _, e := range shard.entries {
			if shardOf[e.Name] == name {
				all.entries = append(all.entries, e)
				delete(shardOf, e.Name)
			}
		}
		all.Format, all.files = shard.Format, append(all.files, shard.files...)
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

// folderChoices are the files that stand for a folder: those that match the first of these that any does.
// A folder often holds one model in several formats, and its optimiser's state too.
var folderChoices = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^[^.].*\.safetensors\.index\.json$`),
	regexp.MustCompile(`(?i)^[^.].*\.safetensors$`),
	regexp.MustCompile(`(?i)^[^.].*\.index\.json$`),
	regexp.MustCompile(`(?i)^[^.].*\.gguf$`),
	regexp.MustCompile(`(?i)^\w*model.*\.bin$`),
	regexp.MustCompile(`(?i)^[^.].*\.(pt|pth|ckpt)$`),
	regexp.MustCompile(`(?i)^[^.].*\.np[yz]$`),
}

func openFolder(folder string) (*Contents, error) {
	listing, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, choice := range folderChoices {
		var names []string
		for _, file := range listing {
			if choice.MatchString(file.Name()) {
				names = append(names, file.Name())
			}
		}
		switch {
		case len(names) == 0:
		case !strings.HasSuffix(strings.ToLower(names[0]), ".json"):
			return openTogether(folder, names)
		case len(names) == 1:
			return openFile(filepath.Join(folder, names[0]))
		default:
			return nil, severalModels(folder, names[0], names[1])
		}
	}
	return nil,
		fmt.Errorf("%s is a folder without a checkpoint's index or a file of tensors: name the file itself", folder)
}

func severalModels(folder, one, other string) error {
	return fmt.Errorf("%s holds more than one model, such as %s and %s: name the file that you mean", folder, one,
		other)
}

var shardNumber = regexp.MustCompile(`^(.*-)(\d{1,6})(-of-(\d{1,6})\..*)$`)

// openTogether takes files that have no index as one checkpoint, if none is missing and no tensor comes twice.
func openTogether(folder string, names []string) (*Contents, error) {
	all, fileOf := &Contents{}, map[string]string{}
	for _, name := range names {
		if missing := missingShard(name, names); missing != "" {
			return nil, fmt.Errorf("%s lacks the shard %s: download it", folder, missing)
		}
		shard, err := openShard(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		for _, e := range shard.entries {
			if other, seen := fileOf[e.Name]; seen && other != name {
				return nil, severalModels(folder, other, name)
			}
			fileOf[e.Name] = name
		}
		all.Format, all.files = shard.Format, append(all.files, shard.files...)
		if all.entries = append(all.entries, shard.entries...); len(all.entries) > maxTensors {
			return nil, fmt.Errorf("%s cannot be read whole: %w; name one of its files", folder, errTooManyTensors)
		}
	}
	return all, nil
}

// missingShard goes by a name such as model-00002-of-00005.gguf. Shards count from 1, or in some models from 0.
func missingShard(name string, names []string) string {
	parts := shardNumber.FindStringSubmatch(name)
	if parts == nil {
		return ""
	}
	sibling := func(i int) string { return fmt.Sprintf("%s%0*d%s", parts[1], len(parts[2]), i, parts[3]) }
	last, _ := strconv.Atoi(parts[4])
	if slices.Contains(names, sibling(0)) {
		last--
	}
	for i := 1; i <= last; i++ {
		if _, found := slices.BinarySearch(names, sibling(i)); !found {
			return sibling(i)
		}
	}
	return ""
}
