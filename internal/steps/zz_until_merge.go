package steps

import (
	"context"

	"github.com/upikit/upikit/internal/control"
	"github.com/upikit/upikit/internal/state"
)

func (w *World) liveSource() string { return "" }

func (w *World) nodeFiles(ctx context.Context) (map[string][]byte, error) {
	configs, err := w.nodeConfigs(ctx)
	files := map[string][]byte{}
	for n, c := range configs {
		files[control.NodeFile(n)] = c
	}
	return files, err
}

func (m machine) objects() []state.Object {
	objects := []state.Object{{Host: m.Host, Kind: state.KindDomain, Name: m.record.Domain(m.Name), Node: m.Name}}
	for _, name := range m.volumeNames() {
		objects = append(objects, state.Object{Host: m.Host, Kind: state.KindVolume, Name: name, Node: m.Name, Pool: m.record.Libvirt.Pool})
	}
	return objects
}
