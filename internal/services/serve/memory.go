package serve

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartupMemory gives back the memory that only the start of the process needed. The initializers of all
// commands' packages touch most of the binary, and the services use a small part of it. The kernel maps a page again when
// it is next used. Errors are ignored, because they only leave the process larger.
func releaseStartupMemory() {
	executable, err := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	debug.FreeOSMemory()
	if err != nil {
		return
	}
	for _, r := range unchangedRanges(string(smaps), executable) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED)
	}
}

type addressRange struct{ start, end uintptr }

// unchangedRanges returns the read-only mappings of a file that still have the file's content, from the text of
// /proc/PID/smaps. The dynamic loader or a debugger may have changed a read-only mapping, and those changes must stay.
func unchangedRanges(smaps, path string) (ranges []addressRange) {
	var mapping addressRange
	unchanged := false
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			// This is the first line of a mapping.
			_, err := fmt.Sscanf(fields[0], "%x-%x", &mapping.start, &mapping.end)
			unchanged = err == nil && strings.HasPrefix(fields[1], "r-") && strings.HasSuffix(line, " "+path+"\n")
		case fields[0] == "Anonymous:":
			unchanged = unchanged && fields[1] == "0"
		case fields[0] == "Swap:" && fields[1] == "0" && unchanged:
			ranges = append(ranges, mapping)
		}
	}
	return ranges
}
