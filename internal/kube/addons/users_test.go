package addons

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/internal/state"
)

func withUsers(t *testing.T, providers string, users ...labconfig.User) *lab {
	l := newLab(t, labconfig.Addons{NoStorage: true, NoRegistry: true, Users: users})
	l.config(oauthPath, "config.openshift.io/v1", "OAuth", `{"identityProviders":[`+providers+`]}`)
	t.Cleanup(func() {
		for _, path := range []string{secretPath, adminsPath} {
			l.must(l.Client.Delete(context.WithoutCancel(t.Context()), path))
		}
	})
	return l
}

func (l *lab) canLogIn(user, password string) bool {
	return slices.ContainsFunc(strings.Fields(string(get[corev1.Secret](l, secretPath).Data["htpasswd"])), func(line string) bool {
		hash, found := strings.CutPrefix(line, user+":")
		return found && bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
	})
}

func TestAddingAndRemovingUsersKeepsOtherProviders(t *testing.T) {
	const theirs = `{"github":{"clientID":"abc"},"name":"hub","type":"GitHub"}`
	file := write(t, t.TempDir()+"/ann.txt", "first secret\r\n")
	l := withUsers(t, theirs, labconfig.User{Name: "dev"}, labconfig.User{Name: "ann", PasswordFile: file, Admin: true})
	var reported []string
	l.OnChange = func(what string) { reported = append(reported, what) }
	l.up()
	want := []string{"stored the users in the secret upikit-htpasswd", "added the identity provider upikit", "granted cluster-admin to: ann"}
	if !slices.Equal(reported, want) {
		t.Errorf("Apply reported %q, want %q", reported, want)
	}
	l.wantContains(oauthPath, `[`+theirs+`,{"htpasswd":{"fileData":{"name":"upikit-htpasswd"}}`)
	l.wantContains(adminsPath, `"name":"ann"}]`)
	logins, err := l.State.Logins()
	l.must(err)
	if !l.canLogIn("dev", logins[0].Password) || !l.canLogIn("ann", "first secret") {
		t.Error("a password does not match its hash")
	}
	if copied, _ := os.ReadFile(l.State.SharedLogins()); strings.Contains(string(copied), "first secret") || !strings.Contains(string(copied), logins[0].Password) {
		t.Error("the user's copy must contain only the passwords that upikit generated")
	}

	t.Log("a rebuild keeps the generated password, and a changed password file is applied")
	l.must(l.State.Update(func(r *state.Record) { r.Generation = state.Generation{Number: 2} }))
	shared.Do(t, http.MethodDelete, secretPath, "")
	write(t, file, "second secret")
	l.up()
	if !l.canLogIn("dev", logins[0].Password) || !l.canLogIn("ann", "second secret") {
		t.Error("a password does not match its hash")
	}

	l.Wanted.Users = nil
	l.up()
	l.wantContains(oauthPath, `[`+theirs+`]`)
	if shared.Has(secretPath) || shared.Has(adminsPath) {
		t.Error("the secret or the binding was not deleted")
	}
}

func TestForeignProviderWithTheSameNameIsKept(t *testing.T) {
	l := withUsers(t, `{"name":"upikit","type":"HTPasswd","htpasswd":{"fileData":{"name":"theirs"}}}`, labconfig.User{Name: "dev"})
	if err := l.Apply(t.Context()); err == nil || !strings.Contains(err.Error(), "upikit did not create") {
		t.Error(err)
	}
	l.wantContains(oauthPath, `"theirs"`)
}

func TestAnInterruptedWaitForARolloutIsResumed(t *testing.T) {
	l := withUsers(t, "", labconfig.User{Name: "dev"})
	progressing := func(status string, year int) []string {
		changed := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		return []string{kubetest.Condition("Available", "True", "", "", changed), kubetest.Condition("Progressing", status, "", "", changed)}
	}
	shared.ClusterVersion(t)
	authentication := shared.ClusterOperator(t, "authentication", progressing("False", 2020)...)
	interruptAt := func(note string) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		l.Progress = func(seen string) {
			if strings.Contains(seen, note) {
				cancel()
			}
		}
		if err := l.Apply(ctx); err == nil || !errors.Is(ctx.Err(), context.Canceled) {
			t.Fatalf("Apply never reported %q: %v", note, err)
		}
	}
	interruptAt("has not started its rollout")
	authentication.SetConditions(progressing("True", 2021)...)
	interruptAt("must stay ready for 30s")
	authentication.SetConditions(progressing("False", 2022)...)
	l.up()
}
