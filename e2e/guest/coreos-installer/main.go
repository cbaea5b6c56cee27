// Coreos-installer stands in for the real program on the rig's live system. It accepts the same options, does the
// work in the same order, and prints the same messages, because upikit's diagnoses depend on them.
package main

import (
	"errors"
	"fmt"
	"os"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] != "install" {
		fmt.Fprintln(os.Stderr, "Usage: coreos-installer install [OPTIONS] [DEST_DEVICE]")
		os.Exit(2)
	}
	opts, err := parse(os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
	if err := install(opts); err != nil {
		printError(err)
		os.Exit(1)
	}
}

// contextError wraps an error with the action that failed. printError prints each on its own line.
type contextError struct {
	what  string
	cause error
}

func (d contextError) Error() string { return d.what }
func (d contextError) Unwrap() error { return d.cause }

func printError(err error) {
	fmt.Fprintln(os.Stderr, "Error:", err)
	for depth := 0; errors.As(err, new(contextError)); depth++ {
		if depth == 0 {
			fmt.Fprintln(os.Stderr, "\nCaused by:")
		}
		err = errors.Unwrap(err)
		fmt.Fprintf(os.Stderr, "    %d: %v\n", depth, err)
	}
}
