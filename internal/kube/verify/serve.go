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

// appScript returns the test app's shell script. For each connection it reads the request and prints the token.
func (v *verifier) appScript() string {
	page := "cat " + pageFile
	if v.skipBuildReason != "" {
		page = "echo " + v.token
	}
	return `sed -n '/^\r$/q'; printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n'; ` + page
}

// deploy creates the test app's Deployment and waits until it is available.
func (v *verifier) deploy(ctx context.Context, progress kube.Progress) error {
	err := v.create(ctx, progress, "apps/v1", "Deployment", fmt.Sprintf(`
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
		v.image, v.appScript()))
	if err != nil {
		return err
	}
	return kube.Retry(ctx, imageLimit, progress, func() error {
		deployment, err := kube.Get[appsv1.Deployment](ctx, v.Client, v.path("apps/v1", "deployments/app"))
		if err != nil || deployment.Status.AvailableReplicas > 0 {
			return err
		}
		pods, err := kube.List[corev1.Pod](ctx, v.Client, kube.Query{Path: v.path("v1", "pods")})
		if err != nil {
			return err
		}
		return kube.NotReadyError(notRunningReason(deployment, pods))
	})
}

// notRunningReason returns the most specific reason why the test app is not running.
func notRunningReason(deployment appsv1.Deployment, pods []corev1.Pod) string {
	for _, pod := range pods {
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil {
				return strings.TrimSpace(fmt.Sprintf("the pod is waiting: %s %.300s", waiting.Reason, waiting.Message))
			}
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Status == corev1.ConditionFalse && condition.Message != "" {
				return fmt.Sprintf("the pod's condition %s is False: %.300s", condition.Type, condition.Message)
			}
		}
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			return fmt.Sprintf("the pod cannot be created: %.300s", condition.Message)
		}
	}
	return "no pod is ready yet"
}

// checkRoute creates a Service and a Route for the test app, and waits until the route responds.
func (v *verifier) checkRoute(ctx context.Context, progress kube.Progress) error {
	if err := v.create(ctx, progress, "v1", "Service", "{selector: {app: app}, ports: [{name: http, port: 8080}]}"); err != nil {
		return err
	}
	err := v.create(ctx, progress, "route.openshift.io/v1", "Route", fmt.Sprintf("{host: %q, to: {kind: Service, name: app}, port: {targetPort: http}}", v.host()))
	if err != nil {
		return err
	}
	return kube.Retry(ctx, routeLimit, progress, func() error { return v.requestPage(ctx) })
}

// requestPage requests the test app's page once. The page must contain this run's token, because any web server
// can return 200.
func (v *verifier) requestPage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+v.Balancer.String(), nil)
	if err != nil {
		return err
	}
	request.Host = v.host()
	// A bare transport uses no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return kube.NotReadyError(fmt.Sprintf("no router is responding through the load balancer at %s", v.Balancer))
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // After a read error, the comparison below fails.
	switch {
	case response.StatusCode != http.StatusOK:
		return kube.NotReadyError(fmt.Sprintf("the load balancer at %s returned HTTP %d for %s", v.Balancer, response.StatusCode, v.host()))
	case strings.TrimSpace(string(page)) != v.token:
		return kube.NotReadyError(fmt.Sprintf("the load balancer at %s returned a page for %s that is not from the test app", v.Balancer, v.host()))
	}
	return nil
}
