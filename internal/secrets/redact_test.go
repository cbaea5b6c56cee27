package secrets

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/url"
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	for text, want := range map[string]string{
		`{"auths":{"quay.io":{"auth":"aWQ6cGFzcwo=","email":"a@b.c"}}}`: `{"auths":{"quay.io":{"auth":"*","email":"*"}}}`,
		`msg="{\"auth\":\"aWQ6cGFzcwo=\"}"`:                             `msg="{\"auth\":\"*\"}"`,
		`pullSecret: '{"auths":{}}'`:                                    `pullSecret: '*'`,
		`    client-key-data: abcd`:                                     `    client-key-data: *`,
		`log in with 4xKqz-Ab3de-9ZyxW-mn7Pq now`:                       `log in with * now`,
		`HTTP_PROXY=http://me:p@ss@proxy:3128/`:                         `HTTP_PROXY=http://*@proxy:3128/`,
		`"source":"data:text/plain;charset=utf-8;base64,YWJj"}`:         `"source":"data:text/plain;charset=utf-8;base64,*"}`,
		`got data:,plain%20text`:                                        `got data:,*`,
		`Authorization: Basic aWQ6cGFzcwo=`:                             `Authorization: Basic *`,
		`as eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln-_x, then`:         `as *, then`,
		`sha256~abcdefghijklmnopqrstuvwxyz_-`:                           `sha256~*`,
		`GET /v2?access_token=abc&scope=pull`:                           `GET /v2?access_token=*&scope=pull`,
		`podman login --password hunter quay.io`:                        `podman login --password * quay.io`,
		`unit[1]: password: hunter2000 given`:                           `unit[1]: password: * given`,
		`dev:$2y$05$abcdefghijklmnopqrstuv`:                             `dev:*`,
	} {
		if got := New().String(text); got != strings.ReplaceAll(want, "*", Mark) {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, text := range []string{
		"unable to retrieve auth token: invalid username/password: unauthorized: authentication required",
		"pulling quay.io/okd/scos-content@sha256:" + strings.Repeat("0f3a", 16),
		"docker://quay.io/okd/scos-release@sha256:0f3a failed\r\n",
		`secret "kube-apiserver-to-kubelet-signer" not found for pod nginx-proxy-abcde-fghij`,
		"EtcdBootstrapMemberRemoved KubeAPIServerStaticPodsAvailable3NodesAreActive CustomResourceDefinition",
		"/usr/lib/ostree/deploy/scos/var/lib/containers/storage/overlay/l/merged/usr/share/zoneinfo/UTC",
		"basic authentication is off; metadata:,name; a pass of id",
	} {
		if got := New("", "pass", "id").String(text); got != text {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
}

func TestKnownSecretsInEveryEncoding(t *testing.T) {
	const secret = `so "very"/odd&?>`
	redactor := New(secret)
	quoted, _ := json.Marshal(secret)
	for _, form := range []string{secret, strings.Trim(string(quoted), `"`), url.QueryEscape(secret), url.PathEscape(secret)} {
		if got := redactor.String("a " + form + " b"); got != "a "+Mark+" b" {
			t.Errorf("%s became %s", form, got)
		}
	}
	for _, before := range []string{"", "a", "ab"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			form := encoding.EncodeToString([]byte(before + secret + "z"))
			if got := redactor.String(form); len(got) > len(Mark)+8 || !strings.Contains(got, Mark) {
				t.Errorf("%s became %s", form, got)
			}
		}
	}
}

func TestPasswordInsideThePullSecretIsRedacted(t *testing.T) {
	auth := base64.StdEncoding.EncodeToString([]byte("robot:plainwords"))
	if got := New(PullSecret(`{"auths":{"quay.io":{"auth":"` + auth + `"}}}`)...).String("quay.io plainwords"); got != "quay.io "+Mark {
		t.Errorf("got %q", got)
	}
}

func TestPrivateKeys(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)}))
	lines := strings.Split(strings.TrimSpace(key), "\n")
	body := lines[1 : len(lines)-1]
	for name, text := range map[string]string{
		"unchanged":              key,
		"in a journal":           strings.ReplaceAll(key, "\n", "\r\nDec 25 unit[7]: "),
		"among other text":       strings.ReplaceAll(key, "\n", "\nkubelet[9]: busy\n"),
		"in JSON":                strings.ReplaceAll(key, "\n", `\n`),
		"twice on a line":        strings.Repeat(strings.ReplaceAll(key, "\n", " "), 2),
		"without the END line":   strings.Join(lines[:len(lines)-1], "\n"),
		"without the BEGIN line": strings.Join(body[:len(body)-1], "\n"),
		"in base64":              base64.StdEncoding.EncodeToString([]byte(key)),
	} {
		got := New().String("before " + text + "\nand so on.")
		base64Remains := name == "in base64" && len(got) > 40
		if !strings.HasPrefix(got, "before "+Mark) || !strings.HasSuffix(got, "\nand so on.") || base64Remains {
			t.Errorf("%s: got %s", name, got)
		}
		for _, line := range body {
			if strings.Contains(got, line) {
				t.Errorf("%s: %s was not redacted", name, line)
			}
		}
	}
}
