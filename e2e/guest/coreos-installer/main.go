// Coreos-installer stands in for the real program on the rig's live system. It takes the
// real options, does the work in the real order, and prints the real messages, on which
// diagnoses depend.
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

// doing is an error with what was being done, which is printed on a line of its own.
type doing struct {
	what  string
	cause error
}

func (d doing) Error() string { return d.what }
func (d doing) Unwrap() error { return d.cause }

func printError(err error) {
	fmt.Fprintln(os.Stderr, "Error:", err)
	for depth := 0; errors.As(err, new(doing)); depth++ {
		if depth == 0 {
			fmt.Fprintln(os.Stderr, "\nCaused by:")
		}
		err = errors.Unwrap(err)
		fmt.Fprintf(os.Stderr, "    %d: %v\n", depth, err)
	}
}
