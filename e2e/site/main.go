// Site stands in for the internet inside the rig. `site pack` writes releases with the same layout as OKD's
// downloads. `site serve` serves the releases and their images, and acts as the upstream DNS resolver.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"syscall"
)

const usage = `usage: site pack --out DIR --url URL --installer BIN --oc BIN --image DISK.qcow2
       site serve --dir DIR --address IP --upstream-dns IP`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "site:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	flags := flag.NewFlagSet("site "+args[0], flag.ContinueOnError)
	switch args[0] {
	case "pack":
		var p packer
		flags.StringVar(&p.out, "out", "", "output directory")
		flags.StringVar(&p.url, "url", "", "URL at which the output directory will be served")
		flags.StringVar(&p.installer, "installer", "", "openshift-install program")
		flags.StringVar(&p.oc, "oc", "", "oc program")
		flags.StringVar(&p.image, "image", "", "the guest's qcow2 disk")
		if err := parseAll(flags, args[1:]); err != nil {
			return err
		}
		return p.pack()
	case "serve":
		var web, resolver netip.Addr
		dir := flags.String("dir", "", "output directory of site pack")
		flags.TextVar(&web, "address", web, "address for HTTP and the registry")
		flags.TextVar(&resolver, "upstream-dns", resolver, "address for DNS")
		if err := parseAll(flags, args[1:]); err != nil {
			return err
		}
		s, err := listen(netip.AddrPortFrom(web, 80), netip.AddrPortFrom(web, 443), netip.AddrPortFrom(resolver, 53))
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		fmt.Println("ready")
		return s.serve(ctx, *dir, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	default:
		return errors.New(usage)
	}
}

// parseAll parses the flags, and returns an error for each one that is not set.
func parseAll(flags *flag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	var missing []error
	flags.VisitAll(func(f *flag.Flag) {
		if f.Value.String() == f.DefValue {
			missing = append(missing, fmt.Errorf("--%s is required (%s)", f.Name, f.Usage))
		}
	})
	return errors.Join(missing...)
}
