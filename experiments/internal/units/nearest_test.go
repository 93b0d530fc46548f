package units

import "testing"

func TestNearestFindsWhatWasMeant(t *testing.T) {
	choices := []string{"add", "copy", "linear", "read", "shuffle"}
	for word, want := range map[string]string{"raed": "read", "Lienar": "linear", "cop": "copy", "shuffled": "shuffle", "x": "", "": "", "gemm": ""} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("%q gives %q, want %q", word, got, want)
		}
	}
}
