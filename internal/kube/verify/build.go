package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	buildv1 "github.com/openshift/api/build/v1"
	imagev1 "github.com/openshift/api/image/v1"
	imageregistryv1 "github.com/openshift/api/imageregistry/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/addons"
)

const (
	buildAPI = "build.openshift.io/v1"
	// toolsPath names an image of the release itself, which has ncat. So no other registry and no Git host is needed.
	toolsPath = "/apis/image.openshift.io/v1/namespaces/openshift/imagestreams/tools"
	pageFile  = "/usr/share/upikit-verify"
)

func (t *trial) prepare(ctx context.Context, progress kube.Progress) error {
	if err := kube.Insist(ctx, apiLimit, progress, func() error { return t.survey(ctx) }); err != nil {
		return err
	}
	progress("making the namespace " + t.namespace)
	// A request that is cut short may still have been carried out.
	t.made = true
	return kube.Insist(ctx, apiLimit, progress, func() error {
		return t.Client.ApplyObject(ctx, namespacesPath+"/"+t.namespace,
			fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {%[2]s: %[1]s}}}", t.namespace, ownLabel))
	})
}

// survey finds the image to start from, and whether the cluster can build.
func (t *trial) survey(ctx context.Context) error {
	tools, err := kube.Find[imagev1.ImageStream](ctx, t.Client, toolsPath)
	if err != nil {
		return err
	}
	if tools == nil || len(tools.Spec.Tags) == 0 || tools.Spec.Tags[0].From == nil {
		return errors.New("the cluster has no image stream openshift/tools")
	}
	t.image = tools.Spec.Tags[0].From.Name
	builds, buildsErr := kube.Find[metav1.APIResourceList](ctx, t.Client, "/apis/"+buildAPI)
	config, configErr := kube.Find[imageregistryv1.Config](ctx, t.Client, addons.RegistryPath)
	switch {
	case buildsErr != nil || configErr != nil:
		return errors.Join(buildsErr, configErr)
	case builds == nil:
		t.noBuild = "the cluster lacks the Build capability"
	case config == nil:
		t.noBuild = "the cluster lacks the ImageRegistry capability"
	case config.Spec.ManagementState == operatorv1.Removed:
		t.noBuild = "the image registry is off"
	}
	return nil
}

func (t *trial) build(ctx context.Context, progress kube.Progress) error {
	// A pod keeps the registry secrets that its account had when it was made.
	for _, name := range []string{"builder", "default"} {
		err := kube.Insist(ctx, routeLimit, progress, func() error {
			account, err := kube.Find[corev1.ServiceAccount](ctx, t.Client, t.path("v1", "serviceaccounts/"+name))
			if err == nil && (account == nil || len(account.ImagePullSecrets) == 0) {
				return kube.NotYet("the account " + name + " has no secret for the registry")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := t.create(ctx, progress, "image.openshift.io/v1", "ImageStream", "{lookupPolicy: {local: false}}"); err != nil {
		return err
	}
	dockerfile := fmt.Sprintf("FROM %s\nRUN echo %s >%s\n", t.image, t.token, pageFile)
	err := t.create(ctx, progress, buildAPI, "BuildConfig", fmt.Sprintf(`
  source: {type: Dockerfile, dockerfile: %q}
  strategy: {type: Docker, dockerStrategy: {from: {kind: DockerImage, name: %q}}}
  output: {to: {kind: ImageStreamTag, name: "app:latest"}}
  triggers: [type: ConfigChange]`, dockerfile, t.image))
	if err != nil {
		return err
	}
	return kube.Insist(ctx, imageLimit, progress, func() error { return t.built(ctx) })
}

func (t *trial) built(ctx context.Context) error {
	first, err := kube.Find[buildv1.Build](ctx, t.Client, t.path(buildAPI, "builds/app-1"))
	if err != nil {
		return err
	} else if first == nil {
		return kube.NotYet("no build has been started")
	}
	status := first.Status
	account := strings.Join(strings.Fields(fmt.Sprintf("the build is %s. %.300s %.600s", status.Phase, status.Message, status.LogSnippet)), " ")
	switch status.Phase {
	case buildv1.BuildPhaseComplete:
		t.image = status.OutputDockerImageReference
		return nil
	case buildv1.BuildPhaseFailed, buildv1.BuildPhaseError, buildv1.BuildPhaseCancelled:
		return errors.New(account)
	}
	return kube.NotYet(account)
}
