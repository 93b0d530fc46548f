package tensorfile

import (
	"io"
	"path/filepath"
	"regexp"
	"strconv"
)

// expertsPerToken finds that number under the names that models give it, at any depth of their settings.
var expertsPerToken = regexp.MustCompile(
	`"((num_)?experts_per_tok(en)?|moe_top_?k|moe_k|top_k_experts|n_activated_experts|num_selected_experts)"\s*:\s*\[?\s*(?<n>[1-9]\d{0,3})\b`)

// ExpertsPerToken is how many of a layer's experts a token goes to, by a GGUF file's header or the settings that lie
// beside the model. It is 0 if neither says.
func (c *Contents) ExpertsPerToken() uint64 {
	first := c.files[0]
	if c.Format == ggufFormat.name {
		h := &ggufHeader{r: first.stream()}
		if h.read(); h.expertsPerToken > 0 {
			return h.expertsPerToken
		}
	}
	for _, name := range []string{"config.json", "params.json"} {
		f, err := statFile(filepath.Join(filepath.Dir(first.path), name))
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.LimitReader(f.stream(), maxHeaderBytes)) // what cannot be read says nothing
		if match := expertsPerToken.FindSubmatch(text); match != nil {
			n, _ := strconv.ParseUint(string(match[expertsPerToken.SubexpIndex("n")]), 10, 64)
			return n
		}
	}
	return 0
}
