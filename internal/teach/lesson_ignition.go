package teach

import (
	"bytes"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_2/types"

	"github.com/upikit/upikit/internal/kube/addons"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// ignitionTutor writes the lessons on the Ignition files.
type ignitionTutor struct{ tutor }

const (
	configsDir = "install/configs/"
	// unknownHash stands in a template for a hash that only the installer's output can give.
	unknownHash = "HASH"
)

func (t ignitionTutor) teachIgnition(ctx context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why: "Ignition runs once, at a node's first boot, and writes its files. bootstrap.ign is large, and holds the manifests and the cluster's keys. " +
			"master.ign and worker.ign are tiny: they only point at port 22623 of api-int, where the cluster itself serves the real config.",
		Actions: []report.Action{act("Make the three role configs. The installer deletes the manifests, so it works on a copy.",
			append(t.clearing("install/configs"), "mkdir install/configs", "cp -r install/manifests/. install/configs",
				"openshift-install create ignition-configs --dir install/configs", "mkdir "+configsDir+"nodes")...)},
		Hints: []string{"`jq . install/configs/master.ign` shows how little it holds."},
	}
	if t.record.Generation.AnyNodeBooted() && t.hasWork("install") {
		// The role configs hold a live cluster's credentials. The rest comes out the same each time.
		lesson.Actions = nil
	}
	wrappers, err := t.wrapByHand(ctx)
	if err != nil {
		return Tutorial{}, err
	}
	lesson.Actions = append(lesson.Actions, wrappers)
	published := "*.ign,nodes"
	for _, node := range t.record.Plan.Nodes {
		if node.Installs() {
			action, err := liveByHand(nodeboot.Node{Node: node, Record: t.record})
			if err != nil {
				return Tutorial{}, err
			}
			lesson.Actions, published = append(lesson.Actions, action), "*.ign,nodes,live,ipxe"
		}
	}
	lesson.Actions = append(lesson.Actions, act("Publish them, but not auth/, which holds the admin's credentials.", "mkdir -p www", "cp -r "+configsDir+"{"+published+"} www"))
	return Tutorial{Lesson: lesson, Review: t.reviewIgnition, Adopt: t.adoptIgnition}, nil
}

// template is a node's config with unknownHash for its role's.
func (t ignitionTutor) template(ctx context.Context, node report.Node) (string, error) {
	standIn := []byte("{}")
	config, err := t.Ignition.NodeConfig(ctx, node, standIn, map[string][]byte{})
	return strings.Replace(indentJSON(config), fmt.Sprintf("%x", sha512.Sum512(standIn)), unknownHash, 1), err
}

func (t ignitionTutor) wrapByHand(ctx context.Context) (report.Action, error) {
	const name, role = "name-of-the-host", "name-of-the-role"
	common, err := t.template(ctx, report.Node{Hostname: name, Role: role})
	action := act("Give each node a config of its own, with its hostname, directories for volumes, and its role's config. The hash keeps anyone from changing that on its way over plain HTTP.",
		"directories=$("+addons.DirectoriesByHand()+" | base64 -w0)",
		"wrap() { # NODE HOSTNAME ROLE", `  jq -cj . >"`+configsDir+`nodes/$1.ign" <<END`,
		strings.NewReplacer(base64.StdEncoding.EncodeToString(addons.Directories()), "$directories", name, "$2", role, "$3", unknownHash, hashOf(512, `"`+configsDir+`$3.ign"`)).Replace(common), "END", "}")
	for _, node := range t.record.Plan.Nodes {
		command := shell.Sprintf("wrap %s %s %s", node.Name, node.Hostname, string(node.Role))
		if len(node.Butane) > 0 {
			// What Butane files hold is for no screen.
			own, err := t.template(ctx, node)
			if err != nil {
				return report.Action{}, err
			}
			t.given["butane/"+node.Name+".json"] = []byte(own)
			command = fmt.Sprintf(`sed "s/sha512-%s/sha512-%s/" butane/%s.json | jq -cj . >%s`,
				unknownHash, hashOf(512, configsDir+string(node.Role)+".ign"), node.Name, configsDir+control.NodeFile(node.Name))
		}
		action.Commands = append(action.Commands, command)
	}
	return action, err
}

func hashOf(bits int, word string) string {
	return fmt.Sprintf("$(sha%dsum <%s | cut -d' ' -f1)", bits, word)
}

func indentJSON(compact []byte) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, compact, "", "  ") // it was just encoded
	return regexp.MustCompile(`\{\s+("[^{}\[\]]*?)\s+\}`).ReplaceAllStringFunc(indented.String(), func(leaf string) string { return strings.Join(strings.Fields(leaf), " ") })
}

// liveByHand writes what tells a node's live system to do. The files that its config embeds are shown as themselves.
func liveByHand(m nodeboot.Node) (report.Action, error) {
	config, err := m.LiveConfig("sha256-" + unknownHash)
	var parsed types.Config
	if err == nil {
		err = json.Unmarshal(config, &parsed)
	}
	purpose := "The live system of " + m.Name + " gets a config too, which has it install that node's config onto the disk."
	if m.Boot == report.BootManual {
		purpose = "The live system of " + m.Name + " gets a config too, which only logs you in on its console."
	}
	action := act(purpose, "mkdir -p "+configsDir+"{live,ipxe}")
	text := strings.NewReplacer(`\`, `\\`, "$", `\$`).Replace(indentJSON(config))
	for _, file := range parsed.Storage.Files {
		const prefix = "data:;base64,"
		content, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(*file.Contents.Source, prefix))
		name := m.Name + "-" + path.Base(file.Path)
		action.Files = append(action.Files, report.File{Name: name, Content: string(content)})
		text = strings.Replace(text, *file.Contents.Source, fmt.Sprintf(`%s$(sed "s/sha256-%s/$hash/" %s | base64 -w0)`, prefix, unknownHash, name), 1)
	}
	if len(action.Files) > 0 {
		action.Commands = append(action.Commands, "hash="+hashByHand(m))
	}
	action.Commands = append(action.Commands, "jq -cj . >"+configsDir+control.LiveFile(m.Name)+" <<END", text, "END")
	if m.External {
		action.Files = append(action.Files, report.File{Name: m.Name + ".ipxe", Content: m.IPXEScript()})
		action.Commands = append(action.Commands, "cp "+m.Name+".ipxe "+configsDir+control.IPXEFile(m.Name))
	}
	return action, err
}

func hashByHand(m nodeboot.Node) string {
	return "sha256-" + hashOf(256, configsDir+control.NodeFile(m.Name))
}

func (t ignitionTutor) reviewIgnition(ctx context.Context) ([]string, error) {
	var names []string
	for _, name := range []string{control.BootstrapFile, "master.ign", "worker.ign", "auth/kubeconfig", "auth/kubeadmin-password"} {
		names = append(names, configsDir+name)
	}
	if missing := t.absent(names...); len(missing) > 0 {
		return missing, nil
	}
	if !t.record.Generation.AnyNodeBooted() && t.written(names[0]).Before(t.written(installerState)) {
		return []string{"install/configs is older than install/manifests, and has another install's certificates"}, nil
	}
	wanted, err := t.Ignition.NodeFiles(ctx)
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		switch have, err := os.ReadFile(t.path(configsDir + name)); {
		case err != nil:
			missing = append(missing, "there is no "+configsDir+name)
		case !bytes.Equal(have, wanted[name]):
			missing = append(missing, configsDir+name+" "+difference(have, wanted[name]))
		}
	}
	return missing, err
}

// difference names the first string that one config has and the other lacks.
func difference(have, want []byte) string {
	for _, value := range regexp.MustCompile(`"[^"]*"`).FindAll(want, -1) {
		if !bytes.Contains(have, value) {
			return fmt.Sprintf("lacks %.80s", value)
		}
	}
	return "is not as the lesson's commands write it"
}

func (t ignitionTutor) adoptIgnition(context.Context) error {
	from := t.Manifests.ManifestsDigest()
	return t.State.Update(func(r *state.Record) { r.Generation.ConfigsFrom = from })
}
