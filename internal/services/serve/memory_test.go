package serve

import (
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestOnlyUnchangedPagesOfTheBinaryAreReleased(t *testing.T) {
	const path = "/opt/my tools/upikit"
	mapping := func(addresses, permissions, file, anonymous, swap string) string {
		return addresses + " " + permissions + " 00000000 fe:00 17     " + file + "\nRss: 64 kB\nAnonymous: " + anonymous + " kB\nSwap: " + swap + " kB\nVmFlags: rd mr\n"
	}
	smaps := mapping("1000-2000", "r-xp", path, "0", "0") +
		mapping("2000-3000", "r--p", path, "4", "0") +
		mapping("3000-4000", "r--p", path, "0", "4") +
		mapping("4000-5000", "rw-p", path, "0", "0") +
		mapping("5000-6000", "r--p", "", "0", "0") +
		mapping("6000-7000", "r-xp", "/usr/lib/libc.so.6", "0", "0") +
		mapping("a000-b000", "r--p", path, "0", "0")
	want := []addressRange{{0x1000, 0x2000}, {0xa000, 0xb000}}
	if got := unchangedRanges(smaps, path); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestTheRunningCodeIsFoundInTheKernelsList(t *testing.T) {
	executable, err := os.Executable()
	must(t, err)
	smaps, err := os.ReadFile("/proc/self/smaps")
	must(t, err)
	code := reflect.ValueOf(releaseStartupMemory).Pointer()
	containsCode := func(r addressRange) bool { return r.start <= code && code < r.end }
	if !slices.ContainsFunc(unchangedRanges(string(smaps), executable), containsCode) {
		t.Errorf("no range contains %x:\n%s", code, smaps)
	}
}
