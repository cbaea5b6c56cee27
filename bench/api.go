package main

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"
)

const apiURL = "https://127.0.0.1:16443"

// apiFiles is a script that writes the API server's key, certificate and tokens, and a kubeconfig. Clients of this
// temporary server need only a token.
const apiFiles = `
openssl ecparam -name prime256v1 -genkey -noout -out api.key
openssl req -x509 -key api.key -subj /CN=api -addext subjectAltName=IP:127.0.0.1 -out api.crt
mco=openshift-machine-config-operator
cat >tokens <<EOF
admin,admin,1,system:masters
bootstrapper,system:serviceaccount:$mco:node-bootstrapper,2,"system:serviceaccounts,system:serviceaccounts:$mco"
EOF
cat >kubeconfig <<EOF
{apiVersion: v1, kind: Config, current-context: bench, contexts: [{name: bench, context: {cluster: bench, user: admin}}],
 clusters: [{name: bench, cluster: {server: "$1", certificate-authority-data: "$(base64 -w0 api.crt)"}}], users: [{name: admin, user: {token: admin}}]}
EOF`

// api is a client for a real etcd and kube-apiserver that run directly on the host.
type api struct{ *http.Client }

func (b *bench) startAPI() (api, error) {
	a := api{&http.Client{Timeout: time.Minute, Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}}
	if err := b.shell(apiFiles, apiURL); err != nil {
		return a, err
	}
	if _, err := b.start(portIsOpen("127.0.0.1:2379"), toolsPath("conda", "bin", "etcd")); err != nil {
		return a, err
	}
	server, err := b.start(func() error { return a.send("admin", http.MethodGet, "/readyz", "") }, toolsPath("conda", "bin", "kube-apiserver"),
		"--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=16443",
		"--endpoint-reconciler-type=none", "--tls-cert-file=api.crt", "--tls-private-key-file=api.key", "--token-auth-file=tokens",
		"--service-account-key-file=api.key", "--service-account-signing-key-file=api.key", "--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=172.30.0.0/16", "--authorization-mode=AlwaysAllow")
	if err == nil {
		// Kill the server, because a graceful shutdown takes seconds.
		b.addCleanup(func() { _ = server.Process.Kill() })
	}
	return a, err
}

func (a api) send(token, method, path, body string) error {
	request, err := http.NewRequest(method, apiURL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return err
}

// runningCommand is a running upikit command that uses the API server. Its progress is read line by line.
type runningCommand struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func (b *bench) startCommand(argv ...string) (runningCommand, error) {
	command := b.command(append(argv, "--kubeconfig", "kubeconfig")...)
	progress, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		b.addCleanup(daemon{Cmd: command}.stop)
	}
	return runningCommand{command, bufio.NewScanner(progress)}, err
}

// waitForLine reads the command's progress until a line contains the text.
func (s runningCommand) waitForLine(text string) error {
	var output []string
	for s.lines.Scan() {
		if strings.Contains(s.lines.Text(), text) {
			return nil
		}
		output = append(output, s.lines.Text())
	}
	return fmt.Errorf("%s exited without printing %q:\n%s", s.Args, text, strings.Join(output, "\n"))
}
