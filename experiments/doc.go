// Package experiments runs flipwatt's measurements: energy campaigns, the performance suite and
// other programs. It is the Go library behind the command line.
//
// To run a campaign, call [LoadCampaign] and [Run], after [RegisterPattern] for data of your own.
// Packages results and analysis read the directory that it writes.
package experiments
