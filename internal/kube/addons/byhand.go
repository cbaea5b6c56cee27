package addons

import (
	"fmt"
	"strings"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// ByHand gives the commands that do with oc what an Installer does to a new cluster, with the same objects.
func ByHand(plan report.Plan, wanted labconfig.Addons) (actions []report.Action) {
	if !wanted.NoStorage {
		actions = append(actions, storageByHand(plan))
	}
	if !wanted.NoRegistry && !wanted.NoStorage {
		actions = append(actions, report.Action{
			Purpose: "Give the image registry a volume and turn it on. With a ReadWriteOnce claim, its operator accepts only one replica and no rolling update.",
			Commands: []string{
				"if oc get configs.imageregistry.operator.openshift.io cluster; then",
				applyByHand(registryVolumeObject(holders(plan)[0], volumesPerNode) + "---\n" + claimObject(true)),
				shell.Sprintf("oc patch configs.imageregistry.operator.openshift.io cluster --type merge --patch %s", `{"spec": `+registrySpec+`}`), "fi",
			},
		})
	}
	if len(wanted.Users) > 0 {
		actions = append(actions, usersByHand(wanted.Users))
	}
	if len(wanted.Apply) > 0 {
		actions = append(actions, objectsByHand(wanted.Apply))
	}
	return actions
}

// AppliedFile is a file in which lab.yaml's `apply` finds objects.
type AppliedFile struct {
	Path      string
	HasSecret bool
}

// AppliedFiles lists each such file once, in the order in which their first objects are applied.
func AppliedFiles(paths []string) ([]AppliedFile, error) {
	objects, err := ReadObjects(paths)
	if err != nil {
		return nil, err
	}
	var files []AppliedFile
	positions := map[string]int{}
	for _, object := range objects {
		position, seen := positions[object.file]
		if !seen {
			position = len(files)
			positions[object.file] = position
			files = append(files, AppliedFile{Path: object.file})
		}
		if object.Kind == "Secret" {
			files[position].HasSecret = true
		}
	}
	return files, nil
}

// objectsByHand applies all paths in one command, because an object in one may need an object in a later one.
func objectsByHand(paths []string) report.Action {
	commands := []string{`until oc apply --server-side --force-conflicts --recursive \`}
	for _, path := range paths {
		// oc reads the value of --filename as a line of CSV.
		if strings.ContainsAny(path, "\",\n") {
			path = `"` + strings.ReplaceAll(path, `"`, `""`) + `"`
		}
		commands = append(commands, shell.Sprintf(`  --filename %s \`, path))
	}
	last := len(commands) - 1
	commands[last] = strings.TrimSuffix(commands[last], ` \`)
	return report.Action{
		Purpose:  "Apply your own objects. One whose kind or namespace comes from another fails at first. A Project must be made with `oc create` beforehand.",
		Commands: append(commands, "do sleep 10; done"),
	}
}

func applyByHand(object string) string {
	return "oc apply --server-side --filename - <<END\n" + object + "END"
}

func storageByHand(plan report.Plan) report.Action {
	action := report.Action{
		Purpose: "Make the default class, and a volume of each of a node's first directories. A claim is bound only once its pod has a node.",
		Commands: []string{
			applyByHand(classObject(true)), "volumes() { # NODE HOSTNAME", fmt.Sprintf("for number in {0..%d}; do", volumesPerNode-1),
			applyByHand(volumeObject("$1", "$2", "$number", volumeSize)), "done", "}",
		},
	}
	for _, node := range holders(plan) {
		action.Commands = append(action.Commands, shell.Sprintf("volumes %s %s", node.Name, node.Hostname))
	}
	return action
}

func usersByHand(users []labconfig.User) report.Action {
	action := report.Action{
		Purpose:  "Put the users' hashed passwords in a secret, and add a provider that reads it. A patch replaces the whole list of providers, so this one keeps the others.",
		Commands: []string{": >users.htpasswd"},
	}
	for _, user := range users {
		source := shell.Sprintf("openssl rand -hex 12 | tee %s", user.Name+".password")
		if user.PasswordFile != "" {
			source = shell.Sprintf("head -n 1 %s", user.PasswordFile)
		}
		action.Commands = append(action.Commands, source+shell.Sprintf(" | htpasswd -i -B users.htpasswd %s", user.Name))
	}
	merge := fmt.Sprintf(`{spec: {identityProviders: [(.spec.identityProviders[]? | select(.name != %q)), %s]}}`, providerName, provider)
	action.Commands = append(action.Commands, applyByHand(secretObject("$(base64 -w0 users.htpasswd)")),
		shell.Sprintf(`patch=$(oc get oauth cluster --output json | jq -c %s)`, merge), `oc patch oauth cluster --type merge --patch "$patch"`)
	if subjects := admins(users); len(subjects) > 0 {
		action.Commands = append(action.Commands, applyByHand(adminsObject(subjects)))
	}
	return action
}
