package e2e

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

// checkLogin logs in with the real oc and the command that `credentials` prints, as the user who ran sudo.
func checkLogin(t *testing.T) {
	onMasters := func(command string) {
		shell(t, `for node in control{0,1,2}; do upikit ssh "$node" -- sudo `+command+`; done`)
	}
	// The rig's API advertises the OAuth server only while this file exists.
	onMasters("touch /etc/rig-login")
	defer onMasters("rm /etc/rig-login")
	shell(t, `install -d -o 4242 -g 4242 "$UPIKIT_RIG_DIR/person"`)
	person := strings.Join(asUser(4242, "env", `HOME="$UPIKIT_RIG_DIR/person"`), " ") + " "
	credentials := decode[report.Credentials](t, shell(t, person+"upikit credentials -o json"))
	contains(t, shell(t, person+"upikit credentials"), credentials.LoginCommand)
	logIn := func(command, password string) result {
		t.Setenv("PASSWORD", password)
		return try(t, "bash", "-c", `cd /; echo "$PASSWORD" | `+person+command)
	}
	whoAmI := func() string {
		return shell(t, person+"upikit oc -- auth whoami -o jsonpath={.status.userInfo.username}")
	}

	if wrong := logIn(credentials.LoginCommand, "wrong"); wrong.status == 0 || !strings.Contains(wrong.stdout+wrong.stderr, "401") {
		t.Errorf("a wrong password returned %+v", wrong)
	}
	for _, login := range []struct{ name, password, user string }{
		{"kubeadmin", credentials.Password, "kube:admin"},
		{"dev", userPassword(t), "dev"},
	} {
		got := logIn(strings.Replace(credentials.LoginCommand, "kubeadmin", login.name, 1), login.password)
		contains(t, got.stdout+got.stderr, "Login successful")
		notContains(t, got.stdout+got.stderr, "insecure")
		if user := whoAmI(); user != login.user {
			t.Errorf("after logging in as %s, oc acts as %s", login.name, user)
		}
	}

	t.Log("upikit itself still acts as the admin")
	notContains(t, shell(t, person+"upikit kubeconfig"), "token:", "current-context: default/")
	shell(t, person+"upikit oc -- config use-context admin")
	if user := whoAmI(); user != "system:admin" {
		t.Errorf("in the context admin, oc acts as %s", user)
	}
}
