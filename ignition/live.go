package ignition

import (
	"encoding/json"
	"fmt"

	"github.com/coreos/ignition/v2/config/v3_2/types"
	"go.yaml.in/yaml/v3"
)

// LiveInstall describes the unattended install that coreos-installer runs after a live system has booted.
type LiveInstall struct {
	Device    string `yaml:"dest-device"`
	ConfigURL string `yaml:"ignition-url"`
	// ConfigHash has the form "sha256-<hex>". It cannot be passed as a kernel argument.
	ConfigHash string `yaml:"ignition-hash"`
	// Consoles are the consoles of the installed system. If there are none, it uses its default.
	Consoles []string `yaml:"console,omitempty"`
	// Keyfile is a NetworkManager profile, which both the live system and the installed system use.
	Keyfile string `yaml:"-"`
}

// Render returns the config of a live system that installs CoreOS and then reboots.
func (i LiveInstall) Render() ([]byte, error) {
	options, err := yaml.Marshal(struct {
		LiveInstall `yaml:",inline"`
		CopyNetwork bool `yaml:"copy-network"`
	}{i, true})
	if err != nil {
		return nil, fmt.Errorf("render coreos-installer's options: %w", err)
	}
	// NetworkManager ignores a profile that others can read.
	private := func(path string, data []byte) types.File {
		return types.File{
			Node:          types.Node{Path: path},
			FileEmbedded1: types.FileEmbedded1{Mode: new(0o600), Contents: types.Resource{Source: new(dataURL(data))}},
		}
	}
	return renderLive(types.Config{Storage: types.Storage{Files: []types.File{
		private("/etc/coreos/installer.d/upikit.yaml", options),
		private("/etc/NetworkManager/system-connections/cluster.nmconnection", []byte(i.Keyfile)),
	}}})
}

// Autologin returns the config of a live system that only logs in the user core, on the screen and on the serial port.
func Autologin() ([]byte, error) {
	const dropin = "[Service]\nExecStart=\nExecStart=-/usr/sbin/agetty --autologin core --noclear %I $TERM\n"
	var config types.Config
	for _, name := range []string{"serial-getty@ttyS0.service", "getty@tty1.service"} {
		config.Systemd.Units = append(config.Systemd.Units, types.Unit{Name: name, Dropins: []types.Dropin{{Name: "autologin.conf", Contents: new(dropin)}}})
	}
	return renderLive(config)
}

func renderLive(config types.Config) ([]byte, error) {
	config.Ignition.Version = types.MaxVersion.String()
	raw, err := json.Marshal(config)
	if err == nil {
		err = validate(raw)
	}
	if err != nil {
		return nil, fmt.Errorf("render the live system's config: %w", err)
	}
	return withoutEmptyObjects(raw), nil
}
