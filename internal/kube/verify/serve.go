package verify

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
)

// answer is the app: for each connection it reads the request, and then prints the token.
func (t *trial) answer() string {
	page := "cat " + pageFile
	if t.noBuild != "" {
		page = "echo " + t.token
	}
	return `sed -n '/^\r$/q'; printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n'; ` + page
}

func (t *trial) deploy(ctx context.Context, progress kube.Progress) error {
	err := t.create(ctx, progress, "apps/v1", "Deployment", fmt.Sprintf(`
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: %q
        command: [ncat, --listen, --keep-open, --sh-exec, %q, 0.0.0.0, "8080"]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
        securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`,
		t.image, t.answer()))
	if err != nil {
		return err
	}
	return kube.Insist(ctx, imageLimit, progress, func() error {
		deployment, err := kube.Get[appsv1.Deployment](ctx, t.Client, t.path("apps/v1", "deployments/app"))
		if err != nil || deployment.Status.AvailableReplicas > 0 {
			return err
		}
		pods, err := kube.List[corev1.Pod](ctx, t.Client, kube.Query{Path: t.path("v1", "pods")})
		if err != nil {
			return err
		}
		return kube.NotYet(holdUp(deployment, pods))
	})
}

// holdUp is the nearest reason that the app does not run.
func holdUp(deployment appsv1.Deployment, pods []corev1.Pod) string {
	for _, pod := range pods {
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil {
				return strings.TrimSpace(fmt.Sprintf("its pod is in %s %.300s", waiting.Reason, waiting.Message))
			}
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Status == corev1.ConditionFalse && condition.Message != "" {
				return fmt.Sprintf("its pod is not %s: %.300s", condition.Type, condition.Message)
			}
		}
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return fmt.Sprintf("its pod cannot be made: %.300s", condition.Message)
		}
	}
	return "no pod of it is ready"
}

func (t *trial) fetch(ctx context.Context, progress kube.Progress) error {
	if err := t.create(ctx, progress, "v1", "Service", "{selector: {app: app}, ports: [{name: http, port: 8080}]}"); err != nil {
		return err
	}
	err := t.create(ctx, progress, "route.openshift.io/v1", "Route", fmt.Sprintf("{host: %q, to: {kind: Service, name: app}, port: {targetPort: http}}", t.host()))
	if err != nil {
		return err
	}
	return kube.Insist(ctx, routeLimit, progress, func() error { return t.ask(ctx) })
}

// ask accepts only this run's token: any web server can answer 200.
func (t *trial) ask(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+t.Balancer.String(), nil)
	if err != nil {
		return err
	}
	request.Host = t.host()
	// A bare transport uses no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return kube.NotYet(fmt.Sprintf("no router answers behind %s", t.Balancer))
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // a part of the token is not the token
	switch {
	case response.StatusCode != http.StatusOK:
		return kube.NotYet(fmt.Sprintf("%s answers %d for %s", t.Balancer, response.StatusCode, t.host()))
	case strings.TrimSpace(string(page)) != t.token:
		return kube.NotYet(fmt.Sprintf("%s answers for %s with a page that is not the app's", t.Balancer, t.host()))
	}
	return nil
}
