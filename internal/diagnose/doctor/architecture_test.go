package doctor

import (
	"io/fs"
	"slices"
	"testing"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/report"
)

func TestHypervisorArchitectureIsChecked(t *testing.T) {
	const local, remote = "qemu:///system", "qemu+ssh://root@big.invalid/system"
	withoutLibvirt := func(uri, own string) verdict {
		s := subject(t, "")
		s.Emulate = true
		s.Hosts = func(string) (machine.Hypervisor, error) { return nil, fs.ErrNotExist }
		for i := range s.Record.Plan.Nodes {
			s.Record.Plan.Nodes[i].Host = uri
		}
		return judgeArchitectures(s, readArchitectures(t.Context(), s, own))
	}
	want(t, "arm64", withoutLibvirt(local, "arm64"), report.CheckError, "require an x86-64 hypervisor, but this host is arm64")
	want(t, "amd64", withoutLibvirt(local, "amd64"), report.CheckOK, "")
	want(t, "from arm64 to a host that is unreachable", withoutLibvirt(remote, "arm64"), report.CheckUnknown, "big.invalid")

	s := subject(t, "")
	want(t, "a remote x86-64", judgeArchitectures(s, []hostArchitecture{{uri: remote, name: "x86_64"}}), report.CheckOK, "")
	mixed := []hostArchitecture{{uri: local, name: "x86_64"}, {uri: remote, name: "aarch64"}}
	want(t, "a remote arm64", judgeArchitectures(s, mixed), report.CheckError, "big.invalid/system is aarch64")

	for i := range s.Record.Plan.Nodes {
		s.Record.Plan.Nodes[i].External = true
	}
	if Applies(architecture, s.Record.Plan) {
		t.Error("the architecture check must not apply if all nodes are external")
	}
	if !slices.Contains(Names(Planning), architecture) {
		t.Error("the architecture must be checked during planning, before any download")
	}
}

func TestWrongArchitectureSkipsOtherChecks(t *testing.T) {
	s := subject(t, "")
	for own, only := range map[string]string{"arm64": architecture, "amd64": Libvirt} {
		checks := []report.Check{
			judgeArchitectures(s, []hostArchitecture{{name: own}}).toCheck(architecture),
			judgeLibvirt(s, libvirtFacts{err: fs.ErrNotExist}).toCheck(Libvirt),
		}
		skipOthersOnWrongArchitecture(checks)
		if findings := (report.Checkup{Checks: checks}).Findings(); len(findings) != 1 || findings[0].ID != only {
			t.Errorf("on %s: got %+v, want only %s", own, findings, only)
		}
	}
}
