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
	// toolsPath is the image stream of an image that is part of the release and contains ncat. Using it means that
	// no other registry and no Git server is needed.
	toolsPath = "/apis/image.openshift.io/v1/namespaces/openshift/imagestreams/tools"
	pageFile  = "/usr/share/upikit-verify"
)

// prepare checks what the cluster supports, and creates the test namespace.
func (v *verifier) prepare(ctx context.Context, progress kube.Progress) error {
	if err := kube.Retry(ctx, apiLimit, progress, func() error { return v.inspectCluster(ctx) }); err != nil {
		return err
	}
	progress("creating the namespace " + v.namespace)
	// Set this first, because an interrupted request may still create the namespace.
	v.namespaceCreated = true
	return kube.Retry(ctx, apiLimit, progress, func() error {
		return v.Client.ApplyObject(ctx, namespacesPath+"/"+v.namespace,
			fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {%[2]s: %[1]s}}}", v.namespace, ownLabel))
	})
}

// inspectCluster finds the base image, and checks whether the cluster can run builds.
func (v *verifier) inspectCluster(ctx context.Context) error {
	tools, err := kube.Find[imagev1.ImageStream](ctx, v.Client, toolsPath)
	if err != nil {
		return err
	}
	if tools == nil || len(tools.Spec.Tags) == 0 || tools.Spec.Tags[0].From == nil {
		return errors.New("the image stream openshift/tools is missing or has no image")
	}
	v.image = tools.Spec.Tags[0].From.Name
	builds, buildsErr := kube.Find[metav1.APIResourceList](ctx, v.Client, "/apis/"+buildAPI)
	config, configErr := kube.Find[imageregistryv1.Config](ctx, v.Client, addons.RegistryPath)
	switch {
	case buildsErr != nil || configErr != nil:
		return errors.Join(buildsErr, configErr)
	case builds == nil:
		v.skipBuildReason = "the cluster does not have the Build capability"
	case config == nil:
		v.skipBuildReason = "the cluster does not have the ImageRegistry capability"
	case config.Spec.ManagementState == operatorv1.Removed:
		v.skipBuildReason = "the image registry is disabled"
	}
	return nil
}

// build builds the test app's image and pushes it to the cluster's registry.
func (v *verifier) build(ctx context.Context, progress kube.Progress) error {
	// Wait for the pull secrets first: a pod gets only those that its service account had when the pod was
	// created.
	for _, name := range []string{"builder", "default"} {
		err := kube.Retry(ctx, routeLimit, progress, func() error {
			account, err := kube.Find[corev1.ServiceAccount](ctx, v.Client, v.path("v1", "serviceaccounts/"+name))
			if err == nil && (account == nil || len(account.ImagePullSecrets) == 0) {
				return kube.NotReadyError("the service account " + name + " has no pull secret for the registry yet")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := v.create(ctx, progress, "image.openshift.io/v1", "ImageStream", "{lookupPolicy: {local: false}}"); err != nil {
		return err
	}
	dockerfile := fmt.Sprintf("FROM %s\nRUN echo %s >%s\n", v.image, v.token, pageFile)
	err := v.create(ctx, progress, buildAPI, "BuildConfig", fmt.Sprintf(`
  source: {type: Dockerfile, dockerfile: %q}
  strategy: {type: Docker, dockerStrategy: {from: {kind: DockerImage, name: %q}}}
  output: {to: {kind: ImageStreamTag, name: "app:latest"}}
  triggers: [type: ConfigChange]`, dockerfile, v.image))
	if err != nil {
		return err
	}
	return kube.Retry(ctx, imageLimit, progress, func() error { return v.checkBuild(ctx) })
}

// checkBuild returns nil if the build is complete, and a retryable error if it has not finished yet.
func (v *verifier) checkBuild(ctx context.Context) error {
	first, err := kube.Find[buildv1.Build](ctx, v.Client, v.path(buildAPI, "builds/app-1"))
	if err != nil {
		return err
	} else if first == nil {
		return kube.NotReadyError("the build has not started yet")
	}
	status := first.Status
	summary := fmt.Sprintf("the build status is %s. %.300s %.600s", status.Phase, status.Message, status.LogSnippet)
	summary = strings.Join(strings.Fields(summary), " ")
	switch status.Phase {
	case buildv1.BuildPhaseComplete:
		v.image = status.OutputDockerImageReference
		return nil
	case buildv1.BuildPhaseFailed, buildv1.BuildPhaseError, buildv1.BuildPhaseCancelled:
		return errors.New(summary)
	}
	return kube.NotReadyError(summary)
}
