// Package homedir finds the home directory of the user who runs upikit.
package homedir

import (
	"os"
	"os/user"
)

// All returns the home directory of the user who ran sudo, if any, followed by that of the current user.
func All() []string {
	var homes []string
	if sudoUser, err := user.Lookup(os.Getenv("SUDO_USER")); err == nil {
		homes = append(homes, sudoUser.HomeDir)
	}
	if home, err := os.UserHomeDir(); err == nil {
		return append(homes, home)
	}
	// cron and systemd may not set HOME.
	if current, err := user.Current(); err == nil {
		homes = append(homes, current.HomeDir)
	}
	return homes
}

// Find returns the first directory of All, or "" if there is none.
func Find() string {
	if homes := All(); len(homes) > 0 {
		return homes[0]
	}
	return ""
}
