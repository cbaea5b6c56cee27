package doctor

import (
	"context"
	"crypto/rand"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// etcdSyncLimit is the 99th percentile of fdatasync that etcd asks for.
const etcdSyncLimit = 10 * time.Millisecond

func gatherLatency(ctx context.Context, s Subject) ([]time.Duration, error) {
	dir, err := poolDir(s)
	if err != nil {
		return nil, err
	}
	return timeSyncs(ctx, dir)
}

// timeSyncs appends and syncs small records, as etcd's log does, for a second at most.
func timeSyncs(ctx context.Context, dir string) ([]time.Duration, error) {
	file, err := createUnlinkedFile(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	record := make([]byte, 2300)
	var samples []time.Duration
	for end := time.Now().Add(time.Second); len(samples) == 0 || len(samples) < 200 && time.Now().Before(end) && ctx.Err() == nil; {
		_, _ = rand.Read(record) // never fails; a compressing file system would skip zeros
		if _, err := file.Write(record); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := unix.Fdatasync(int(file.Fd())); err != nil {
			return nil, os.NewSyscallError("fdatasync", err)
		}
		samples = append(samples, time.Since(began))
	}
	return samples, nil
}

// createUnlinkedFile leaves nothing behind, even after a kill.
func createUnlinkedFile(dir string) (*os.File, error) {
	if file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	// NFS and some others have no O_TMPFILE.
	file, err := os.CreateTemp(dir, ".upikit-sync-")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return file, err
}

func judgeLatency(_ Subject, samples []time.Duration) verdict {
	p99 := slices.Sorted(slices.Values(samples))[(len(samples)*99+99)/100-1]
	shown := float64(p99) / float64(time.Millisecond)
	if p99 > etcdSyncLimit {
		return warned("the pool takes %.1f ms to sync (99th percentile of %d), and etcd wants under %s", shown, len(samples), etcdSyncLimit).
			withRemedy("Stop other heavy writers, or put the pool on an SSD: %s", otherPoolRemedy)
	}
	return passed("the pool takes %.1f ms to sync (99th percentile of %d)", shown, len(samples))
}
