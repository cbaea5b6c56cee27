package systemd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDirectoryIsEscapedInTheUnit(t *testing.T) {
	text, err := Unit{Dir: `/home/a b/100%h/$HOME/"q"\`}.text()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`--run-dir "/home/a b/100%%h/$$HOME/\"q\"\\"`, `ReadWritePaths="/home/a b/100%%h/$HOME/\"q\"\\"`} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
	for _, dir := range []string{"/a\nUser=b", "/caf\xe9"} {
		if _, err := (Unit{Dir: dir}).text(); err == nil {
			t.Errorf("%q was accepted", dir)
		}
	}
}

func TestUnitsUseResolvedPaths(t *testing.T) {
	target, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	// Nothing under the link exists yet, as when `plan` runs before `up`.
	for unit, want := range map[Unit][]string{
		{Dir: link + "/a/serve", ImageStore: link + "/images"}: {
			`RequiresMountsFor="` + target + `/a/serve"`, `ReadWritePaths="` + target + `/a/serve"`, `ReadWritePaths="-` + target + `/images"`,
		},
		{Dir: link, ImageStore: "/a\nUser=b"}: {`ReadWritePaths="` + target + `"` + "\nPrivateDevices=yes"},
		{Dir: link, Job: Power}:               {`RequiresMountsFor="` + target + `"`},
	} {
		text, err := unit.text()
		if err != nil || strings.Contains(text, link) {
			t.Errorf("%+v: the error is %v, and the link must not be in:\n%s", unit, err, text)
		}
		for _, line := range want {
			if !strings.Contains(text, "\n"+line+"\n") {
				t.Errorf("%s is missing from:\n%s", line, text)
			}
		}
	}
}

func TestUnitNamesCannotCollide(t *testing.T) {
	power := Unit{Job: Power}.Name()
	services := Unit{}.Name()
	power = strings.TrimSuffix(power, ".service")
	services = strings.TrimSuffix(services, ".service")
	if strings.HasPrefix(power, services) || strings.HasPrefix(services, power) {
		t.Errorf("%sA and %sB can be the same name", power, services)
	}
}
