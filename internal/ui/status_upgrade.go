package ui

import "github.com/upikit/upikit/report"

// upgradeRows returns the rows of the status for an unfinished upgrade. If the cluster does not report it, for
// example because it is stopped, the record still names the release.
func upgradeRows(s report.Status) [][]string {
	if s.Upgrade == nil && s.UpgradingTo == "" {
		return nil
	}
	if s.Upgrade == nil {
		return [][]string{{"Upgrade", "to " + s.UpgradingTo}}
	}
	rows := [][]string{{"Upgrade", "to " + s.Upgrade.To + ": " + s.Upgrade.Progress}}
	for _, stall := range s.Upgrade.Stalls {
		rows = append(rows, []string{"", "stalled: " + stall})
	}
	return rows
}
