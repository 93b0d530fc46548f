package tensorfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// folderChoices are the files that stand for a folder, which often holds one model in several formats: those that
// match the first of these that any does.
var folderChoices = []*regexp.Regexp{
	regexp.MustCompile(`(?i)\.safetensors\.index\.json$`),
	regexp.MustCompile(`(?i)\.safetensors$`),
	regexp.MustCompile(`(?i)\.index\.json$`),
	regexp.MustCompile(`(?i)\.gguf$`),
	regexp.MustCompile(`(?i)^\w*model.*\.bin$`),
	regexp.MustCompile(`(?i)\.(pt|pth|ckpt|distcp)$`),
	regexp.MustCompile(`(?i)\.np[yz]$`),
}

var (
	// trainingState matches the names of files, and of tensors, that a trainer saves beside the model.
	trainingState = regexp.MustCompile(
		`(?i)(^|[._/-])(optim|optimi[sz]ers?|scheduler|(rng|random|trainer)_states?|training_args|exp_avg)([._/-]|\d|$)|^scaler\.pt$`)
	averaged = regexp.MustCompile(`(?i)^([^./]+[./])?(\w+_)?ema(_\w+)?[./]`)
	// usualName matches what the main libraries call a model's own files, without a variant such as .fp16.
	usualName = regexp.MustCompile(`(?i)^(diffusion_)?(pytorch_)?model(-\d+-of-\d+)?\.\w+(\.index\.json)?$`)
	// accessory matches files that a model's weights can do without.
	accessory   = regexp.MustCompile(`(?i)(^|[._-])(mmproj|adapter|lora|ema|imatrix)[._-]`)
	shardNumber = regexp.MustCompile(`^(.*-)(\d{1,6})(-of-(\d{1,6})\..*)$`)
)

// TrainingState tells which of a checkpoint's tensors are no part of its model: an optimiser's state and the like,
// and averaged copies of the weights if it has the weights too.
func TrainingState(names []string) func(name string) bool {
	hasWeights := slices.ContainsFunc(names, func(name string) bool {
		return !trainingState.MatchString(name) && !averaged.MatchString(name) && strings.HasSuffix(name, "weight")
	})
	return func(name string) bool {
		return trainingState.MatchString(name) || hasWeights && averaged.MatchString(name)
	}
}

func openFolder(folder string) (*Contents, error) {
	c, err := openModel(folder)
	if c == nil && err == nil {
		err = fmt.Errorf("%s is a folder without a checkpoint's index or a file of tensors: name the file itself", folder)
	}
	if err != nil {
		return nil, err
	}
	before, isState := len(c.entries), TrainingState(c.Names())
	if c.entries = slices.DeleteFunc(c.entries, func(e entry) bool { return isState(e.Name) }); len(c.entries) < before {
		c.omit("without %d tensors of training state", before-len(c.entries))
	}
	return c, nil
}

// openModel returns nil if the folder has no tensors.
func openModel(folder string) (*Contents, error) {
	listing, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range listing {
		if !strings.HasPrefix(file.Name(), ".") {
			names = append(names, file.Name())
		}
	}
	networks, _ := fs.Glob(os.DirFS(folder), "*/diffusion_pytorch_model*") // the pattern is sound
	if networks != nil || slices.Contains(names, "model_index.json") {
		return openComponents(folder, names)
	}
	all := matching(names, func(name string) bool {
		return slices.ContainsFunc(folderChoices, func(choice *regexp.Regexp) bool { return choice.MatchString(name) })
	})
	own := preferring(matching(all, func(name string) bool { return !trainingState.MatchString(name) }),
		func(name string) bool { return !accessory.MatchString(name) })
	for _, choice := range folderChoices {
		chosen := preferring(matching(own, choice.MatchString), usualName.MatchString)
		if chosen == nil {
			continue
		}
		c, err := openChosen(folder, chosen)
		if err != nil {
			return nil, err
		}
		if others := matching(all, func(name string) bool {
			return !slices.ContainsFunc(c.files, func(f *stableFile) bool { return filepath.Base(f.path) == name })
		}); others != nil {
			c.omit("without %q%s", others[0], map[bool]string{true: fmt.Sprintf(" and %d more files", len(others)-1)}[len(others) > 1])
		}
		return c, nil
	}
	return nil, nil
}

// preferring is matching, or all of the names if none matches.
func preferring(names []string, keep func(string) bool) []string {
	if kept := matching(names, keep); kept != nil {
		return kept
	}
	return names
}

func matching(names []string, keep func(string) bool) (kept []string) {
	for _, name := range names {
		if keep(name) {
			kept = append(kept, name)
		}
	}
	return kept
}

// openComponents takes a pipeline of diffusers, which has a folder for each of its networks.
func openComponents(folder string, names []string) (all *Contents, err error) {
	for _, name := range names {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue
		}
		c, err := openModel(path)
		if err != nil {
			return nil, err
		} else if c == nil {
			continue
		}
		for i := range c.entries {
			c.entries[i].Name = name + "." + c.entries[i].Name
		}
		if all == nil {
			all = &Contents{}
		}
		all.join(c)
	}
	return all, nil
}

func openChosen(folder string, names []string) (*Contents, error) {
	switch {
	case !strings.HasSuffix(strings.ToLower(names[0]), ".json"):
		return openTogether(folder, names)
	case len(names) == 1:
		return openFile(filepath.Join(folder, names[0]))
	}
	return nil, severalModels(folder, names[0], names[1])
}

func severalModels(folder, one, other string) error {
	return fmt.Errorf("%s holds more than one model, such as %q and %q: name the file that you mean", folder, one, other)
}

// openTogether takes files that have no index as one checkpoint, if none is missing and no tensor comes twice.
func openTogether(folder string, names []string) (*Contents, error) {
	all, fileOf := &Contents{}, map[string]string{}
	for _, name := range names {
		for _, sibling := range siblings(folder, name) {
			if _, found := slices.BinarySearch(names, sibling); !found {
				return nil, fmt.Errorf("%s lacks the shard %s: download it", folder, sibling)
			}
		}
		if numbered, first := shardNumber.MatchString(name), shardNumber.MatchString(names[0]); numbered != first {
			return nil, severalModels(folder, names[0], name)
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
		if all.join(shard); len(all.entries) > maxTensors {
			return nil, fmt.Errorf("%s cannot be read whole: %w; name one of its files", folder, errTooManyTensors)
		}
	}
	return all, nil
}

// siblings are all the shards that a name such as model-00002-of-00005.gguf promises. They count from 1, or in some
// models from 0.
func siblings(folder, name string) (names []string) {
	parts := shardNumber.FindStringSubmatch(name)
	if parts == nil {
		return nil
	}
	sibling := func(i int) string { return fmt.Sprintf("%s%0*d%s", parts[1], len(parts[2]), i, parts[3]) }
	count, _ := strconv.Atoi(parts[4])
	first := 1
	if _, err := os.Lstat(filepath.Join(folder, sibling(0))); err == nil {
		first = 0
	}
	for i := range count {
		names = append(names, sibling(first+i))
	}
	return names
}
