package main

import (
	"fmt"
	"slices"
	"strings"
)

// These are placeholder contents. The rig's guest has no systemd, and its agent does the work of the scripts and
// units. The files have their real names, so that a config merged over them has the same conflicts as with the real
// installer.
const (
	inertScript = "#!/bin/sh\n# The rig's guest agent does this script's work.\n"
	inertUnit   = "[Unit]\nDescription=Placeholder from the stand-in installer\n"
)

// hostFiles returns the bootstrap node's files outside /opt/openshift.
func hostFiles(c *config, releaseImage string) []ignitionFile {
	var registries strings.Builder
	for _, m := range slices.Concat(c.ImageDigestSources, c.ImageContentSources) {
		fmt.Fprintf(&registries, "[[registry]]\nlocation = %q\ninsecure = false\nmirror-by-digest-only = true\n\n", m.Source)
		for _, location := range m.Mirrors {
			fmt.Fprintf(&registries, "[[registry.mirror]]\nlocation = %q\ninsecure = false\n\n", location)
		}
	}
	var exports string
	if p := c.Proxy; p != nil {
		exports = fmt.Sprintf("export HTTP_PROXY=%q\nexport HTTPS_PROXY=%q\nexport NO_PROXY=%q\n", p.HTTPProxy, p.HTTPSProxy, p.NoProxy)
	}
	motd := newFile("/etc/motd", 0o644, "This is the bootstrap node of the rig's stand-in cluster.\n")
	motd.Overwrite = false
	motd.Append = []resource{motd.Contents}
	motd.Contents = resource{}

	list := []ignitionFile{
		motd,
		newFile("/root/.docker/config.json", 0o600, c.PullSecret+"\n"),
		newFile("/etc/containers/registries.conf", 0o600, registries.String()),
		newFile("/etc/pki/ca-trust/source/anchors/ca.crt", 0o600, c.AdditionalTrustBundle),
		newFile("/etc/profile.d/proxy.sh", 0o600, exports),
		newFile("/etc/ignition-machine-config-encapsulated.json", 0o600, fmt.Sprintf(`{"spec":{"fips":%t}}`, c.FIPS)),
		newFile("/etc/systemd/system.conf.d/10-default-env.conf", 0o600, "[Manager]\n"),
		newFile("/etc/systemd/system-generators/node-image-overlay-generator", 0o555, inertScript),
		newFile("/usr/local/bin/release-image-download.sh", 0o555, inertScript+fmt.Sprintf("RELEASE_IMAGE=%q\n", releaseImage)),
	}
	for name := range strings.FieldsSeq("pull.service overlay.service overlay.target finish.service") {
		list = append(list, newFile("/etc/systemd/system/node-image-"+name, 0o600, inertUnit))
	}
	for name := range strings.FieldsSeq(`approve-csr bootkube bootstrap-cluster-gather bootstrap-service-record
		bootstrap-verify-api-server-urls crio-configure installer-gather installer-masters-gather kubelet
		kubelet-pause-image node-image-overlay node-image-pull release-image report-progress wait-for-ha-api`) {
		list = append(list, newFile("/usr/local/bin/"+name+".sh", 0o555, inertScript))
	}
	return list
}

func bootstrapUnits() []unit {
	const service = inertUnit + "\n[Service]\nExecStart=/bin/true\n"
	const wanted = service + "\n[Install]\nWantedBy=multi-user.target\n"
	return []unit{
		{Name: "approve-csr.service", Contents: wanted, Enabled: true},
		{Name: "bootkube.service", Contents: service},
		{Name: "crio-configure.service", Contents: service},
		{Name: "kubelet.service", Contents: wanted, Enabled: true},
		{Name: "progress.service", Contents: wanted, Enabled: true},
		{Name: "release-image.service", Contents: service},
		{Name: "systemd-journal-gatewayd.service", Dropins: []unit{{Name: "certs.conf", Contents: inertUnit}}},
		{Name: "zincati.service", Dropins: []unit{{Name: "okd-machine-os-disabled.conf", Contents: inertUnit}}},
	}
}
