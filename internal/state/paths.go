package state

import (
	"path/filepath"
	"strconv"
)

const generationStem = "generation-"

// Paths is a cluster's directory. Its methods name every file in it.
type Paths string

func (p Paths) join(names ...string) string {
	return filepath.Join(append([]string{string(p)}, names...)...)
}

func (p Paths) record() string { return p.join("state.json") }

// id repeats the cluster's id, which is all that `destroy` needs if the record is lost.
func (p Paths) id() string { return p.join("id") }

// hosts repeats, a URI a line, where a cluster on other hypervisors has its machines.
func (p Paths) hosts() string { return p.join("hosts") }

func (p Paths) lock() string { return p.join("lock") }

// Access belongs to the person who ran sudo. It is a directory because oc locks a kubeconfig with a file beside it.
func (p Paths) Access() string { return p.join("access") }

// Kubeconfig is that person's copy of the admin kubeconfig.
func (p Paths) Kubeconfig() string { return p.join("access", "kubeconfig") }

// Password is that person's copy of the kubeadmin password.
func (p Paths) Password() string { return p.join("access", "kubeadmin-password") }

// private can be entered by the state's owner alone.
func (p Paths) private() string { return p.join("private") }

// SSHKey is upikit's own private key for the nodes.
func (p Paths) SSHKey() string { return p.join("private", "ssh-key") }

// PipedInstallConfig is the copy of an install-config that came through a pipe.
func (p Paths) PipedInstallConfig() string { return p.join("private", "piped-install-config.yaml") }

// PipedLab is the copy of a lab.yaml that came through a pipe.
func (p Paths) PipedLab() string { return p.join("private", "piped-lab.yaml") }

// Readable gives the files from which a cluster's two inputs can be read again.
func (p Paths) Readable(sources Sources) (installConfig, lab string) {
	installConfig = sources.InstallConfig
	if sources.Piped.InstallConfig {
		installConfig = p.PipedInstallConfig()
	}
	lab = sources.Lab
	if sources.Piped.Lab {
		lab = p.PipedLab()
	}
	return installConfig, lab
}

// CacheIdentity holds the image cache's certificates and key. Every generation shares it.
func (p Paths) CacheIdentity() string { return p.join("private", "image-cache.pem") }

// loginsPath is outside the generations, so that passwords outlast a rebuild.
func (p Paths) loginsPath() string { return p.join("private", "users.json") }

// SharedLogins is the copy of the users' passwords that belongs to the person who ran sudo.
func (p Paths) SharedLogins() string { return p.join("access", "users.json") }

// Serve is the directory of the cluster's serve process.
func (p Paths) Serve() string { return p.join("private", "serve") }

// Hand is where a student works, and where files wait for a web server that is not upikit's.
func (p Paths) Hand() string { return p.join("private", "by-hand") }

// Generation is the directory of one install.
func (p Paths) Generation(number int) GenerationPaths {
	return GenerationPaths(p.join("private", generationStem+strconv.Itoa(number)))
}

// GenerationPaths is a generation's directory.
type GenerationPaths string

// Manifests is the installer's directory as its first step leaves it.
func (g GenerationPaths) Manifests() string { return filepath.Join(string(g), "manifests") }

// Sums lists the manifests as the installer wrote them, which shows a person's edits.
func (g GenerationPaths) Sums() string { return filepath.Join(string(g), "manifests.json") }

// Configs is the installer's directory as its second step leaves it, with the nodes' configs.
func (g GenerationPaths) Configs() string { return filepath.Join(string(g), "configs") }

// RoleConfig is one of the installer's three Ignition files.
func (g GenerationPaths) RoleConfig(role string) string {
	return filepath.Join(g.Configs(), role+".ign")
}

// NodeConfig is one node's Ignition file.
func (g GenerationPaths) NodeConfig(node string) string {
	return filepath.Join(g.Configs(), "nodes", node+".ign")
}

// Kubeconfig is the installer's admin kubeconfig.
func (g GenerationPaths) Kubeconfig() string { return filepath.Join(g.Configs(), "auth", "kubeconfig") }

// Password is the installer's kubeadmin password.
func (g GenerationPaths) Password() string {
	return filepath.Join(g.Configs(), "auth", "kubeadmin-password")
}
