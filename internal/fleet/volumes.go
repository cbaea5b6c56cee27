package fleet

import (
	"bytes"
	"context"
	"io"

	"github.com/upikit/upikit/vm"
)

// EnsurePool makes the pool on the host of a domain or a volume.
func (f *Fleet) EnsurePool(ctx context.Context, pool, beside string) error {
	return f.do(beside, func(h *vm.Hypervisor) error { return h.EnsurePool(ctx, pool) })
}

// Base is [vm.Hypervisor.Base] on the right host.
func (f *Fleet) Base(ctx context.Context, pool, name string) (path string, complete bool, err error) {
	err = f.do(name, func(h *vm.Hypervisor) (err error) {
		path, complete, err = h.Base(ctx, pool, name)
		return err
	})
	return path, complete, err
}

// EnsureVolume is [vm.Hypervisor.EnsureVolume] on the right host.
func (f *Fleet) EnsureVolume(ctx context.Context, pool string, v vm.Volume) (result string, err error) {
	err = f.do(v.Name, func(h *vm.Hypervisor) (err error) {
		result, err = h.EnsureVolume(ctx, pool, v)
		return err
	})
	return result, err
}

// PutFile is [Fleet.PutLargeFile] for what is in memory.
func (f *Fleet) PutFile(ctx context.Context, pool, name string, data []byte) (string, error) {
	return f.PutLargeFile(ctx, pool, name, bytes.NewReader(data), int64(len(data)))
}

// PutLargeFile is [vm.Hypervisor.PutFile] on the right host.
func (f *Fleet) PutLargeFile(ctx context.Context, pool, name string, data io.ReaderAt, size int64) (result string, err error) {
	err = f.do(name, func(h *vm.Hypervisor) (err error) {
		result, err = h.PutFile(ctx, pool, name, data, size)
		return err
	})
	return result, err
}

// Bootable is [vm.Hypervisor.Bootable] on the right host.
func (f *Fleet) Bootable(ctx context.Context, pool, name string) (result bool, err error) {
	err = f.do(name, func(h *vm.Hypervisor) (err error) {
		result, err = h.Bootable(ctx, pool, name)
		return err
	})
	return result, err
}

// DeleteVolume is [vm.Hypervisor.DeleteVolume] on the right host.
func (f *Fleet) DeleteVolume(ctx context.Context, pool, name string) error {
	return f.do(name, func(h *vm.Hypervisor) error { return h.DeleteVolume(ctx, pool, name) })
}
