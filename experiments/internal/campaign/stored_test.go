package campaign

import (
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// firstRelease is a campaign as format version 1 stores it. It must never be edited: users' manifests hold the like.
const firstRelease = `{"workloads":["copy"],"patterns":["zeros","ones","block:8"],"sizes":["1GiB","1500MB"],
"temperatures":["auto","50C"],"window":"1.5s","rounds":4,"precision":"0.1%","max_time":"1h0m0s",
"baseline":"zeros","control":true,"seed":18446744073709551615,"perf":false}`

func TestDifferences(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{"max_time", "off", ""},
		{"sizes", "1024 MiB,1.5GB", ""},
		{"window", "1500ms", ""},
		{"workloads", "copy-scalar", "workloads: adds copy-scalar; drops copy"},
		{"patterns", "ones,block:1..10+1", "patterns: adds block:1, block:2, block:3, block:4, block:5, block:6, block:7, block:9 and 1 more"},
		{"sizes", "1GiB", "sizes: drops 1500MB"},
		{"temperatures", "50,auto", "temperatures: the order was auto, 50C; it is now 50C, auto"},
		{"protocol", "Interleaved", "protocol: was gated, is now steady"},
		{"window", "1s", "window: was 1.5s, is now 1s"},
		{"rounds", "5", "rounds: was 4, is now 5"},
		{"precision", "off", "precision: was 0.1%, is now off"},
		{"baseline", "ones", "baseline: was zeros, is now ones"},
		{"control", "no", "control: was true, is now false"},
		{"seed", "18446744073709551614", "seed: was 18446744073709551615, is now 18446744073709551614"},
		{"perf", "on", "perf: was false, is now true"},
	} {
		changed := mustLoad(t, firstRelease, map[string]string{c.key: c.text})
		got := strings.Join(changed.Resuming([]byte(firstRelease)).Differences([]byte(firstRelease)), "\n")
		if got != c.want {
			t.Errorf("%s: %s: got %q, want %q", c.key, c.text, got, c.want)
		}
	}
}

func TestDifferencesOfOtherReleases(t *testing.T) {
	c := mustLoad(t, firstRelease, nil).Resuming([]byte(firstRelease))
	if d := c.Differences([]byte(strings.Replace(firstRelease, `,"perf":false`, "", 1))); d != nil {
		t.Errorf("a key that the manifest lacks must count as unset: %v", d)
	}
	for _, unreadable := range []string{"", "[]", strings.Replace(firstRelease, "{", `{"later":1,`, 1)} {
		if d := c.Differences([]byte(unreadable)); len(d) != 1 || !strings.Contains(d[0], "newer flipwatt") {
			t.Errorf("%s: got %v", unreadable, d)
		}
	}
}

func TestAnAtlasResumesAsItBegan(t *testing.T) {
	type flags = map[string]string
	const firstShares = "read@10//28//46%,read-l2@3//15//30%,read-l1@10//45//80%," +
		"read-shared@10//50//90%,fma@6//28//50%,fma-fp64@4//20//36%,fma-fp16@4//20//36%,imad@6//28//50%," +
		"mma-fp16@4//16//28%,mma-bf16@4//17//30%,mma-int8@4//22//40%,mma-fp8@4//17//30%"
	for _, c := range []struct {
		began, given flags
		want         string
	}{
		{nil, nil, ""},
		{flags{"rounds": "2", "workloads": firstShares}, nil, ""},
		{flags{"rounds": "5", "workloads": firstShares}, flags{"rounds": "5"}, ""},
		{flags{"rounds": "2", "workloads": "imad@5//9//20%"}, flags{"workloads": "imad@5//9//20%"}, ""},
		{flags{"workloads": "imad@5//9//20%"}, flags{"workloads": "imad@5//9//20%"}, ""},
		{flags{"rounds": "2", "workloads": firstShares, "seed": "1"}, flags{"seed": "2"}, "seed: was 1, is now 2"},
		{flags{"rounds": "3", "temperatures": "held", "window": "auto", "protocol": "interleaved"}, nil, ""},
		{flags{"rounds": "5"}, flags{"rounds": "4"}, "rounds: was 5, is now 4"},
		{flags{"patterns": "zeros,random"}, nil, "patterns: adds normal:own"},
		{flags{"workloads": "imad@5//9//20%"}, flags{"workloads": "imad@5//9//21%"}, "workloads: adds imad@21%; drops imad@20%"},
	} {
		was := must(must(Load("atlas", c.began)).MarshalJSON())
		if got := strings.Join(must(Load("atlas", c.given)).Resuming(was).Differences(was), "\n"); got != c.want {
			t.Errorf("begun as %v, resumed with %v: got %q, want %q", c.began, c.given, got, c.want)
		}
	}
}

func TestAnotherCampaignIsNotTakenForTheStoredOne(t *testing.T) {
	for _, stored := range []map[string]string{{"workloads": "read"}, {"workloads": "copy,read"}, {"sizes": "2GiB"}} {
		was := must(must(Load("", stored)).MarshalJSON())
		if must(Load("", nil)).Resuming(was).Differences(was) == nil {
			t.Errorf("the default campaign resumes %v", stored)
		}
	}
}

func TestAnOlderRunThatReadOneTypeAsAnotherIsOtherData(t *testing.T) {
	c := mustLoad(t, "{workloads: [mma-fp16], patterns: [random, 'normal:fp16', 'normal:bf16']}", nil)
	m := &results.Manifest{FormatVersion: 2, Campaign: must(c.MarshalJSON())}
	if changes := c.DataChanges(m, nil); len(changes) != 1 || !strings.HasPrefix(changes[0], "normal:bf16: the run read its bits as fp16") {
		t.Errorf("got %q", changes)
	}
	if m.FormatVersion = results.FormatVersion; c.DataChanges(m, nil) != nil {
		t.Error("a run of this release has today's data")
	}
}
