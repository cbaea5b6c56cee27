package doctor

import (
	"context"
	"crypto/rand"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// etcdSyncLimit is etcd's limit for the 99th percentile of fdatasync latency.
const etcdSyncLimit = 10 * time.Millisecond

func gatherLatency(ctx context.Context, s Subject) ([]time.Duration, error) {
	dir, err := poolDir(s)
	if err != nil {
		return nil, err
	}
	return timeSyncs(ctx, dir)
}

// timeSyncs measures how long it takes to sync small appended records, as etcd does with its log. It runs for about a second at most.
func timeSyncs(ctx context.Context, dir string) ([]time.Duration, error) {
	file, err := createUnlinkedFile(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	record := make([]byte, 2300)
	var samples []time.Duration
	end := time.Now().Add(time.Second)
	for len(samples) == 0 || (len(samples) < 200 && time.Now().Before(end) && ctx.Err() == nil) {
		// Write random data, because a compressing file system would skip zeros. rand.Read never fails.
		_, _ = rand.Read(record)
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

// createUnlinkedFile creates a temporary file without a name, so that nothing is left behind even if the process is killed.
func createUnlinkedFile(dir string) (*os.File, error) {
	if file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	// NFS and some other file systems do not support O_TMPFILE.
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
		return warned("the storage pool's sync latency is %.1f ms (99th percentile of %d samples), but etcd requires less than %s", shown, len(samples), etcdSyncLimit).
			withRemedy("Stop other programs that write heavily to this disk, or use a pool on an SSD: %s", otherPoolRemedy)
	}
	return passed("the storage pool's sync latency is %.1f ms (99th percentile of %d samples)", shown, len(samples))
}
