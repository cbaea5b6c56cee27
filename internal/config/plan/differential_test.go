package plan

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/testenv"
	"github.com/upikit/upikit/report"
)

var (
	differentialSeed = flag.Uint64("differential.seed", 1, "the seed of the install-configs that are compared with the real installer")
	differentialMore = flag.Int("differential.more", 100, "how many random install-configs to test after the files that have one odd value each")
)

// networks is the networking section of a file, as the installer read it.
type networks struct {
	NetworkType    string
	MachineNetwork []struct{ CIDR netip.Prefix }
	ClusterNetwork []struct {
		CIDR       netip.Prefix
		HostPrefix int
	}
	ServiceNetwork      []netip.Prefix
	OVNKubernetesConfig struct {
		IPv4 struct{ InternalJoinSubnet string }
	}
}

// TestValidateAgreesWithTheRealInstaller passes generated files to upikit and to openshift-install.
// If upikit accepts a file, the installer must accept upikit's copy, and read the same networks from both.
func TestValidateAgreesWithTheRealInstaller(t *testing.T) {
	installer := newRealInstaller(t)
	configs := newGenerator(t, *differentialSeed).configs(*differentialMore)
	counts := map[string]int{}
	for i, config := range configs {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			counts[compare(t, installer, config)]++
			if t.Failed() {
				t.Log("the file:\n" + config)
			}
		})
	}
	t.Logf("%4d generated with seed %d", len(configs), *differentialSeed)
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d %s", counts[outcome], outcome)
	}
}

// compare checks one file, and returns its outcome.
func compare(t *testing.T, installer realInstaller, text string) string {
	asWritten, installerErr := installer.read(t, []byte(text))

	config, findings := installconfig.Parse("install-config.yaml", []byte(text))
	var built report.Plan
	if config != nil {
		var more []report.Finding
		built, more = Build(Input{Install: config})
		findings = append(findings, more...)
	}
	if i := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Severity == report.SeverityError }); i >= 0 {
		if installerErr != nil {
			return "rejected by both"
		}
		t.Log("rejected only by upikit: ", findings[i])
		return "rejected only by upikit"
	}

	repaired, err := config.ForInstaller(installconfig.Overrides{MachineNetwork: built.Subnet, ComputeReplicas: InstallerReplicas(built)})
	if err != nil {
		t.Fatal(err)
	}
	fromCopy, err := installer.read(t, repaired)
	if err != nil {
		if warning, ok := warningOf(err, findings); ok {
			t.Log("upikit only warned: ", warning)
			return "accepted only by upikit, with a warning that the release may not know a value"
		}
		t.Errorf("upikit accepts the file, but the installer rejects its copy: %v", err)
		return "accepted only by upikit"
	}

	checkNetworks(t, fromCopy, config, built)
	if installerErr != nil {
		return "accepted by both after upikit's repairs"
	}
	checkSameNetworks(t, asWritten, fromCopy, len(config.MachineNetworks) > 0)
	return "accepted by both as written"
}

// warningOf finds the warning that a value depends on the release, for the field that the installer rejected.
func warningOf(installerErr error, findings []report.Finding) (report.Finding, bool) {
	for _, finding := range findings {
		named := strings.Contains(installerErr.Error(), finding.Field+":")
		// The installer of 4.19 crashes on a feature set that it does not know.
		crashed := finding.Field == "featureSet" && strings.Contains(installerErr.Error(), "FeatureGateFromFeatureSets")
		if strings.Contains(finding.Message, "your release") && (named || crashed) {
			return finding, true
		}
	}
	return report.Finding{}, false
}

// checkNetworks checks that the networks that the installer read from the copy match upikit's plan.
func checkNetworks(t *testing.T, got networks, config *installconfig.Config, built report.Plan) {
	var pods []netip.Prefix
	for _, entry := range got.ClusterNetwork {
		pods = append(pods, entry.CIDR)
	}
	if got.MachineNetwork[0].CIDR != built.Subnet || !slices.Equal(pods, config.ClusterNetworks) || !slices.Equal(got.ServiceNetwork, config.ServiceNetworks) {
		t.Errorf("the installer has %+v, but upikit has the subnet %s and %+v", got, built.Subnet, config)
	}
}

// checkSameNetworks checks that the copy has the same networks as the file. It allows for the defaults that upikit fills in.
func checkSameNetworks(t *testing.T, asWritten, fromCopy networks, hasMachineNetwork bool) {
	const installersDefault = "10.0.0.0/16"
	if !hasMachineNetwork && asWritten.MachineNetwork[0].CIDR.String() == installersDefault {
		asWritten.MachineNetwork = fromCopy.MachineNetwork
	}
	if strings.EqualFold(asWritten.NetworkType, fromCopy.NetworkType) {
		asWritten.NetworkType = fromCopy.NetworkType
	}
	for i, entry := range asWritten.ClusterNetwork {
		if entry.HostPrefix == 0 && i < len(fromCopy.ClusterNetwork) {
			asWritten.ClusterNetwork[i].HostPrefix = fromCopy.ClusterNetwork[i].HostPrefix
		}
	}
	samePrefix := cmp.Comparer(func(a, b netip.Prefix) bool { return a == b })
	if diff := cmp.Diff(asWritten, fromCopy, samePrefix); diff != "" {
		t.Errorf("the networks differ (-file +copy):\n%s", diff)
	}
}

const stateFile = ".openshift_install_state.json"

// realInstaller runs openshift-install. Each run reuses the state file of the first run, so that it does not generate new keys.
type realInstaller struct {
	path  string
	state []byte
}

func newRealInstaller(t *testing.T) realInstaller {
	installer := realInstaller{path: testenv.Optional(t, "UPIKIT_RIG_INSTALLER"), state: []byte("{}")}
	dir, err := installer.createManifests(t, installconfig.Starter(3, nil))
	if err == nil {
		installer.state, err = os.ReadFile(filepath.Join(dir, stateFile))
	}
	if err != nil {
		t.Fatal(err)
	}
	return installer
}

// createManifests returns the directory that it used. It returns an error if the installer rejects the config.
func (i realInstaller) createManifests(t *testing.T, config []byte) (string, error) {
	dir := t.TempDir()
	for name, data := range map[string][]byte{"install-config.yaml": config, stateFile: i.state} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), i.path, "create", "manifests", "--log-level", "error", "--dir", dir)
	// The result must not depend on whether this host and this build of the installer support FIPS.
	command.Env = append(os.Environ(), "OPENSHIFT_INSTALL_SKIP_HOSTCRYPT_VALIDATION=1")
	output, err := command.CombinedOutput()
	if errors.As(err, new(*exec.ExitError)) {
		return dir, fmt.Errorf("%w: %s", err, output)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir, nil
}

// read returns the networks that the installer finds in a file, or the installer's error.
func (i realInstaller) read(t *testing.T, config []byte) (networks, error) {
	dir, err := i.createManifests(t, config)
	if err != nil {
		return networks{}, err
	}
	var configMap struct{ Data map[string]string }
	var parsed struct{ Networking networks }
	data, err := os.ReadFile(filepath.Join(dir, "manifests", "cluster-config.yaml"))
	if err == nil {
		err = yaml.Unmarshal(data, &configMap)
	}
	if err == nil {
		err = yaml.Unmarshal([]byte(configMap.Data["install-config"]), &parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Networking, nil
}
