package olm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
)

const (
	// okderators is the one catalog that upikit can add. Its image has a tag for each minor release. The tag "latest" is
	// for OKD 4.15.
	okderators           = "okderators"
	okderatorsRepository = "quay.io/okderators/catalog-index"
	// imageAnnotation has the image that upikit last set. If the catalog has another one, the user has chosen it.
	imageAnnotation = "upikit.io/image"
)

type catalog struct {
	header
	Spec   catalogSpec `json:"spec"`
	Status struct {
		Message         string
		ConnectionState struct{ LastObservedState string }
	} `json:"status,omitzero"`
}

type catalogSpec struct {
	SourceType  string `json:"sourceType,omitempty"`
	Image       string `json:"image"`
	DisplayName string `json:"displayName,omitempty"`
	Priority    int    `json:"priority,omitempty"`
	Pod         struct {
		SecurityContextConfig string `json:"securityContextConfig"`
	} `json:"grpcPodConfig,omitzero"`
	UpdateStrategy struct {
		RegistryPoll struct {
			Interval string `json:"interval"`
		} `json:"registryPoll"`
	} `json:"updateStrategy,omitzero"`
}

// okderatorsImage returns the catalog's image for a release, such as 4.20.0-okd-scos.6.
func okderatorsImage(release string) (string, error) {
	minor := regexp.MustCompile(`^\d+\.\d+`).FindString(release)
	if minor == "" {
		return "", waiting("the cluster to report its version")
	}
	return okderatorsRepository + ":" + minor, nil
}

func newOKDerators(image string) catalog {
	c := catalog{header: catalogs().newHeader(catalogNamespace, okderators)}
	c.Metadata.Annotations = map[string]string{imageAnnotation: image}
	// The priority is the one that the catalog's authors use. It is above that of community-operators.
	c.Spec = catalogSpec{SourceType: "grpc", Image: image, DisplayName: "OKDerators", Priority: -100}
	c.Spec.Pod.SecurityContextConfig = "restricted"
	c.Spec.UpdateStrategy.RegistryPoll.Interval = "60m"
	return c
}

// followsRelease reports whether upikit keeps the catalog's image at the version of the cluster.
func (c catalog) followsRelease() bool {
	return c.isManaged() && c.Metadata.Annotations[imageAnnotation] == c.Spec.Image
}

func (c catalog) isReady() bool { return c.Status.ConnectionState.LastObservedState == "READY" }

// catalogChange is a change that a catalog needs.
type catalogChange struct {
	what, done string
	apply      func(context.Context) error
}

// okderatorsChange returns the change that adds OKDerators or moves it to the cluster's release, or nil if none is needed.
func (in *Installer) okderatorsChange(v view) (*catalogChange, error) {
	existing := v.catalog(okderators)
	isWanted := slices.ContainsFunc(in.Wanted, func(o operator) bool { return in.catalogOf(o, v) == okderators })
	if !isWanted || in.own().catalog(okderators) != nil || (existing != nil && !existing.followsRelease()) {
		return nil, nil
	}
	image, err := okderatorsImage(v.version.Status.Desired.Version)
	switch {
	case err != nil:
		return nil, err
	case existing == nil:
		add := func(ctx context.Context) error {
			// The namespace is missing if the capability "marketplace" is off. OLM still looks for catalogs there.
			if err := in.ensureNamespace(ctx, newNamespace(catalogNamespace, channel{})); err != nil {
				return err
			}
			return create(ctx, in.Client, catalogs().collection(catalogNamespace), newOKDerators(image))
		}
		return &catalogChange{what: "add the catalog " + image, done: "added the catalog " + image, apply: add}, nil
	case existing.Spec.Image != image:
		update := func(ctx context.Context) error { return existing.setImage(ctx, in.Client, image) }
		return &catalogChange{what: "change the catalog okderators to " + image, done: "changed the catalog okderators to " + image, apply: update}, nil
	}
	return nil, nil
}

// checkCatalog returns nil if the catalog is ready. If its image was just changed, it also requires a running pod with
// that image, because the status is then still that of the old pod.
func (in *Installer) checkCatalog(ctx context.Context, c catalog, justChanged bool) error {
	if c.isReady() && !justChanged {
		return nil
	}
	all, err := kube.List[corev1.Pod](ctx, in.Client, kube.Query{Path: pods().collection(catalogNamespace)})
	if err != nil {
		return err
	}
	for _, pod := range all {
		if !serves(pod, c) {
			continue
		}
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			state := container.State.Waiting
			if state != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName"}, state.Reason) {
				return in.pullProblem(c, state.Message)
			}
		}
		if c.isReady() && pod.Status.Phase == corev1.PodRunning {
			return nil
		}
	}
	details := strings.TrimSpace(c.Status.ConnectionState.LastObservedState + " " + c.Status.Message)
	if details == "" || c.isReady() {
		return waiting("the catalog %s", c.Metadata.Name)
	}
	return waiting("the catalog %s (%s)", c.Metadata.Name, kube.OneLine(details))
}

// serves reports whether the pod belongs to the catalog and has its current image.
func serves(pod corev1.Pod, c catalog) bool {
	hasImage := func(container corev1.Container) bool { return container.Image == c.Spec.Image }
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	return pod.Labels["olm.catalogSource"] == c.Metadata.Name && slices.ContainsFunc(containers, hasImage)
}

func (in *Installer) pullProblem(c catalog, cause string) error {
	name := c.Metadata.Name
	command := "upikit oc -- --namespace " + catalogNamespace
	remedy := "Check that the nodes can reach the registry, and that the pull secret allows the image."
	if name == okderators {
		remedy += " OKDerators can appear months after an OKD release."
	}
	return newProblem("pull", in.Timing.Recovery, "could not pull the image %s of the catalog %s: %s", kube.OneLine(c.Spec.Image), name, kube.OneLine(cause)).
		withRemedy("%s To choose another image, run `%s edit catalogsource %s`. OLM installs no operator while a catalog is down, so delete it if you do not need it.",
			remedy, command, name)
}

func (in *Installer) unknownCatalogProblem(name string, v view) error {
	names := []string{okderators}
	for _, c := range v.catalogs {
		names = append(names, c.Metadata.Name)
	}
	slices.Sort(names)
	remedy := fmt.Sprintf("Set `catalog` in lab.yaml to one of these: %s. You can also add your own CatalogSource to the files under `apply`.", strings.Join(slices.Compact(names), ", "))
	return newProblem("catalog", in.Timing.Lag, "the namespace %s has no catalog named %s", catalogNamespace, name).withRemedy("%s", remedy)
}
