package teach

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/testenv"
)

func TestTheLessonChoosesAVersionsNewestGoodRelease(t *testing.T) {
	testenv.Program(t, "curl")
	for _, format := range []string{`<a href="./%s/">`, `{"tag_name": %q, "body": "see 4.22.0-okd-scos.99"},`} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for _, tag := range []string{"4.21.0-okd-scos.10", "4.21.0-okd-scos.9", "4.22.0-okd-scos.ec.12", "4.22.0-okd-scos.6", "4.22.0-okd-scos.3"} {
				fmt.Fprintf(w, format, tag)
			}
		}))
		t.Cleanup(site.Close)
		for minor, want := range map[int]string{21: "4.21.0-okd-scos.10", 22: "4.22.0-okd-scos.3"} {
			command := newestInSeriesCommand(site.URL+"/?per_page=100&page=[1-2]", release.Series{Major: 4, Minor: minor})
			got, err := exec.CommandContext(t.Context(), "bash", "-c", command+`; printf %s "$release"`).CombinedOutput()
			if string(got) != want {
				t.Errorf("%s: got %q, %v", command, got, err)
			}
		}
	}
}
