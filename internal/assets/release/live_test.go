package release

import (
	"fmt"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestLiveSystem(t *testing.T) {
	store := fileSite(t, map[string]string{"/kernel": "k", "/rootfs": "tampered"})
	part := func(name, content string) string {
		return fmt.Sprintf(`%q:{"location":%q,"sha256":%q}`, name, store.BaseURL+"/"+name, digest(content))
	}
	stream := func(parts string) []byte {
		return []byte(`{"architectures":{"x86_64":{"artifacts":{"metal":{"formats":{"pxe":{` + parts + `}}}}}}}`)
	}
	_, err := LiveSystem(stream(part("kernel", "k")))
	wantError(t, err, report.KindConfig, "does not list an x86_64 live")

	live, err := LiveSystem(stream(part("kernel", "k") + "," + part("initramfs", "i") + "," + part("rootfs", "r")))
	must(t, err)
	_, err = store.LiveFile(t.Context(), live.Rootfs)
	wantError(t, err, report.KindHost, "checksum mismatch")
	for range 2 {
		path, err := store.LiveFile(t.Context(), live.Kernel)
		must(t, err)
		wantFile(t, path, "k")
	}
	if n := store.requests.Load(); n != 2 {
		t.Errorf("two files took %d requests", n)
	}
}
