package systemd

import (
	"strings"
	"testing"
)

func TestADirectoryStaysText(t *testing.T) {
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

func TestNoClusterNameGivesAnotherClustersUnit(t *testing.T) {
	power, services := Unit{Job: Power}.Name(), Unit{}.Name()
	power, services = strings.TrimSuffix(power, ".service"), strings.TrimSuffix(services, ".service")
	if strings.HasPrefix(power, services) || strings.HasPrefix(services, power) {
		t.Errorf("%sA and %sB can be the same name", power, services)
	}
}
