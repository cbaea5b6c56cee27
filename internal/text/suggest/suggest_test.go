package suggest

import "testing"

func TestSuggestionsFitTheCaller(t *testing.T) {
	const path = "/usr/local/bin/upikit"
	root := caller{path: path, root: true, onPath: true, sudoInstalled: true}
	rootWithoutSudo := caller{path: path, root: true, onPath: true}
	debian := caller{path: path, onPath: true, sudoFinds: true, sudoInstalled: true}
	rhel := caller{path: path, onPath: true, sudoInstalled: true}
	clone := caller{path: "/home/a b/bin/upikit", sudoInstalled: true}
	typed := []Flag{{Name: "cluster", Value: "okd"}}
	exported := []Flag{{Name: "state-dir", Value: "/my labs", FromEnvironment: true}}
	kubeconfig := []Flag{{Name: "kubeconfig", Value: "auth/kubeconfig"}}
	for _, c := range []struct {
		caller     caller
		flags      []Flag
		text, want string
	}{
		{root, nil, "Run `upikit up`.", "Run `upikit up`."},
		{root, nil, "`sudo upikit why` or `sudo journalctl -k`", "`upikit why` or `sudo journalctl -k`"},
		{root, exported, "`upikit up`", "`upikit up`"},
		{rootWithoutSudo, nil, "`sudo dnf install chrony && sudo systemctl enable chronyd`", "`dnf install chrony && systemctl enable chronyd`"},
		{rootWithoutSudo, nil, "`upikit ssh control0 -- sudo crictl ps`", "`upikit ssh control0 -- sudo crictl ps`"},
		{debian, nil, "`upikit init`, then `upikit up`; upikit up is no command here", "`upikit init`, then `sudo upikit up`; upikit up is no command here"},
		{debian, exported, "`upikit start`", "`sudo upikit start --state-dir '/my labs'`"},
		{debian, typed, "`upikit oc -- get nodes`", "`sudo upikit oc --cluster okd -- get nodes`"},
		{debian, typed, "`upikit destroy --cluster other`", "`sudo upikit destroy --cluster other`"},
		{debian, typed, "`upikit explain network`, `upikit up --help`", "`upikit explain network --cluster okd`, `upikit up --help`"},
		{debian, kubeconfig, "`upikit csr list`, `upikit status`", "`upikit csr list --kubeconfig auth/kubeconfig`, `sudo upikit status`"},
		{rhel, nil, "`upikit validate`, then `sudo upikit up`", "`upikit validate`, then `sudo /usr/local/bin/upikit up`"},
		{clone, nil, "`upikit list`, `upikit up`", "`'/home/a b/bin/upikit' list`, `sudo '/home/a b/bin/upikit' up`"},
		{caller{}, typed, "`upikit up`", "`upikit up`"},
	} {
		s := c.caller.shell(c.flags)
		got := s.Complete(c.text)
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.caller, got, c.want)
		}
		if again := s.Complete(got); again != got {
			t.Errorf("%q was completed a second time: %q", got, again)
		}
	}
}

func TestRepeatAsRoot(t *testing.T) {
	s := caller{path: "/opt/upikit"}.shell([]Flag{{Name: "file", Value: "my.yaml"}, {Name: "state-dir", Value: "/labs", FromEnvironment: true}})
	got := s.RepeatAsRoot([]string{"oc", "-f", "my $.yaml", "--", "login", "-p", "secret"})
	if want := "sudo /opt/upikit oc -f 'my $.yaml' --state-dir /labs -- ..."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVirshSpecifiesTheHypervisorURI(t *testing.T) {
	for uri, want := range map[string]string{
		"":                                  "sudo virsh -c qemu:///system",
		"qemu:///system?socket=/run/a&b":    "sudo virsh -c 'qemu:///system?socket=/run/a&b'",
		"qemu+ssh://root@b.lab.test/system": "virsh -c qemu+ssh://root@b.lab.test/system",
		"qemu+tls://b.lab.test/system":      "sudo virsh -c qemu+tls://b.lab.test/system",
	} {
		if got := Virsh(uri); got != want {
			t.Errorf("%q: got %q, want %q", uri, got, want)
		}
	}
}
