// Package homedir finds the home of the person who runs upikit.
package homedir

import (
	"os"
	"os/user"
)

// All lists the home of the person who ran sudo, if anyone did, and then the current user's.
func All() []string {
	var homes []string
	if person, err := user.Lookup(os.Getenv("SUDO_USER")); err == nil {
		homes = append(homes, person.HomeDir)
	}
	if home, err := os.UserHomeDir(); err == nil {
		return append(homes, home)
	}
	// cron and systemd may set no HOME.
	if current, err := user.Current(); err == nil {
		homes = append(homes, current.HomeDir)
	}
	return homes
}

// Find is the first of those, or "" if there is none.
func Find() string {
	if homes := All(); len(homes) > 0 {
		return homes[0]
	}
	return ""
}
