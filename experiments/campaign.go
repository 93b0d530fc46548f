package experiments

import (
	"cmp"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/results"
)

// A Campaign is a checked request for measurements: workloads × patterns × sizes × temperatures, and how long to run them.
type Campaign struct {
	resolved *campaign.Campaign
}

// LoadCampaign reads a campaign file or, if there is no such file, the built-in campaign of that
// name; "" is the default campaign. A run directory or its manifest.json gives the campaign that repeats it.
// settings replace the file's values and are written as in the
// file, such as {"patterns": "zeros,density:0..1+1/4", "window": "2s"}. Every error is a results.BadInput.
func LoadCampaign(nameOrPath string, settings map[string]string) (*Campaign, error) {
	resolved, err := campaign.Load(nameOrPath, settings)
	if err != nil {
		return nil, err
	}
	return &Campaign{resolved}, nil
}

// Original returns the manifest of the stored run that the campaign repeats, or nil.
func (c *Campaign) Original() *results.Manifest {
	if c.resolved.Original == nil {
		return nil
	}
	return &c.resolved.Original.Manifest
}

// plan takes a repeated shard for that shard, unless another is given.
func (c *Campaign) plan(shard string) (*plan.Plan, error) {
	if original := c.Original(); original != nil {
		shard = cmp.Or(shard, original.Shard)
	}
	return plan.New(c.resolved, shard)
}

// MarshalJSON writes the campaign with its ranges expanded and its defaults filled in, as a manifest
// stores it. The result is also a campaign file.
func (c *Campaign) MarshalJSON() ([]byte, error) { return c.resolved.MarshalJSON() }

// CampaignInfo describes a built-in campaign.
type CampaignInfo = campaign.Builtin

// BuiltinCampaigns lists the campaigns that run by name, in order of name.
func BuiltinCampaigns() []CampaignInfo { return campaign.Builtins() }
