package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
)

// checkSecrets checks that the cluster's password, its private keys and the given secrets are not exposed.
// It searches the given output, the output of every command, a bundle, and every file that another user can read.
func checkSecrets(t *testing.T, output string, secrets ...string) {
	const auth = stateDir + "/private/generation-*/configs/auth/"
	adminKey := shell(t, `awk '/client-key-data/ { print $2 }' `+auth+`kubeconfig`)
	pem, err := base64.StdEncoding.DecodeString(adminKey)
	if err != nil {
		t.Fatal(err)
	}
	secrets = append(secrets, shell(t, "cat "+auth+"kubeadmin-password"), adminKey[200:260],
		strings.Split(string(pem), "\n")[3], shell(t, "sed -n 6p "+stateDir+"/private/ssh-key"))

	for _, command := range []string{"validate", "plan", "status", "list", "doctor", "why", "logs control0", "logs services", "gather --yes --out bundle.tar.gz"} {
		for _, format := range []string{"text", "json"} {
			r := try(t, append([]string{"upikit", "-o", format}, strings.Fields(command)...)...)
			output += r.stdout + r.stderr
		}
	}
	output += shell(t, "tar -xOf bundle.tar.gz; rm bundle.tar.gz; ps -eo args")
	for i, secret := range secrets {
		if len(secret) < 16 || strings.Contains(output, secret) {
			t.Errorf("secret %d, of %d characters, is too short to look for or appears in the output", i, len(secret))
		}
	}

	// grep takes the secrets on its standard input, so that its own arguments contain none.
	t.Setenv("SECRETS", strings.Join(secrets, "\n"))
	const search = `grep -rlsF -f - --exclude='*.qcow2' /var/lib/upikit /var/lib/libvirt /var/log/libvirt /etc/hosts /etc/libvirt /run . "$UPIKIT_RIG_DIR/logs" <<<"$SECRETS" || true`
	if shell(t, search) == "" {
		t.Error("even root finds no secret, so the search is broken")
	}
	if found := shell(t, "setpriv --reuid=4243 --regid=4243 --clear-groups "+search); found != "" {
		t.Errorf("another user can read a secret in:\n%s", found)
	}
}
