package addons

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

const (
	oauthPath  = "/apis/config.openshift.io/v1/oauths/cluster"
	secretName = "upikit-htpasswd"
	secretPath = "/api/v1/namespaces/openshift-config/secrets/" + secretName
	adminsName = "upikit-admins"
	adminsPath = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/" + adminsName

	providerName = "upikit"
	provider     = `{"name": "` + providerName + `", "type": "HTPasswd", "mappingMethod": "claim", "htpasswd": {"fileData": {"name": "` + secretName + `"}}}`
)

type oauthSpec struct {
	// Providers stay as they were read. Writing them back as typed values would drop the fields of a newer release.
	Providers []json.RawMessage `json:"identityProviders"`
}

type oauth struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              oauthSpec
}

func (in Installer) userChanges(ctx context.Context) ([]Change, error) {
	stored, err := in.State.Logins()
	if err != nil {
		return nil, err
	}
	logins, err := in.logins(stored)
	if err != nil {
		return nil, err
	}
	providers, err := in.providerChanges(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := in.secretChanges(ctx, logins)
	if err != nil {
		return nil, err
	}
	admins, err := in.adminChanges(ctx)
	// A provider without its secret degrades the operator.
	if len(logins) == 0 {
		return slices.Concat(admins, providers, secret, in.loginChanges(stored, logins)), err
	}
	return slices.Concat(in.loginChanges(stored, logins), secret, providers, admins), err
}

func (in Installer) secretChanges(ctx context.Context, logins []state.Login) ([]Change, error) {
	secret, err := kube.Find[corev1.Secret](ctx, in.Client, secretPath)
	switch {
	case err != nil || secret == nil && len(logins) == 0:
		return nil, err
	case len(logins) == 0:
		return []Change{in.discarding("delete the secret "+secretName, secretPath)}, nil
	case secret != nil && string(secret.Data["htpasswd"]) == htpasswd(logins):
		return nil, nil
	}
	// The object is written late, when the change before it has made the hashes.
	return []Change{{What: "put the users in the secret " + secretName, Chore: secret != nil, rolls: "authentication", do: func(ctx context.Context) error {
		return in.Client.ApplyObject(ctx, secretPath, secretObject(base64.StdEncoding.EncodeToString([]byte(htpasswd(logins)))))
	}}}, nil
}

func secretObject(encoded string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata:\n  name: %s\n  namespace: openshift-config\n  labels: {%s}\ndata: {htpasswd: %q}\n", secretName, managed, encoded)
}

// providerChanges writes the whole list back, since the API merges nothing within it.
func (in Installer) providerChanges(ctx context.Context) ([]Change, error) {
	wanted := len(in.Wanted.Users) > 0
	config, err := kube.Find[oauth](ctx, in.Client, oauthPath)
	if config == nil {
		if err == nil && wanted {
			err = report.Errorf(report.KindConfig, "the cluster has no OAuth server").WithRemedy("Remove `users` from lab.yaml.")
		}
		return nil, err
	}
	var others []json.RawMessage
	for _, raw := range config.Spec.Providers {
		var entry configv1.IdentityProvider
		if err := json.Unmarshal(raw, &entry); err != nil {
			return nil, err
		}
		usesOurSecret := entry.HTPasswd != nil && entry.HTPasswd.FileData.Name == secretName
		switch {
		case entry.Name != providerName || (!usesOurSecret && !wanted):
			others = append(others, raw)
		case !usesOurSecret:
			return nil, report.Errorf(report.KindConfig, "the cluster has an identity provider named %s that upikit did not make", providerName).
				WithRemedy("Rename it with `upikit oc -- edit oauth cluster`, or remove `users` from lab.yaml.")
		}
	}
	if present := len(others) < len(config.Spec.Providers); present == wanted {
		return nil, nil
	}
	what := "remove the identity provider " + providerName
	if wanted {
		what, others = "add the identity provider "+providerName, append(others, json.RawMessage(provider))
	}
	return []Change{{What: what, rolls: "authentication", do: func(ctx context.Context) error {
		return kube.MergeSpec(ctx, in.Client, oauthPath, config.ObjectMeta, oauthSpec{others})
	}}}, nil
}

func (in Installer) adminChanges(ctx context.Context) ([]Change, error) {
	binding, err := kube.Find[rbacv1.ClusterRoleBinding](ctx, in.Client, adminsPath)
	switch subjects := admins(in.Wanted.Users); {
	case err != nil || binding == nil && len(subjects) == 0 || binding != nil && len(subjects) > 0 && slices.Equal(binding.Subjects, subjects):
		return nil, err
	case len(subjects) == 0:
		return []Change{in.discarding("take cluster-admin from the users", adminsPath)}, nil
	default:
		return []Change{in.applying("give cluster-admin to the admins alone", adminsPath, adminsObject(subjects))}, nil
	}
}

func admins(users []labconfig.User) (subjects []rbacv1.Subject) {
	for _, user := range users {
		if user.Admin {
			subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user.Name})
		}
	}
	return subjects
}

func adminsObject(subjects []rbacv1.Subject) string {
	listed, _ := json.Marshal(subjects) // strings always can be
	return fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: %s
  labels: {%s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: %s
`, adminsName, managed, listed)
}
