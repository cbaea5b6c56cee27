package assets

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestRateLimitIsNotReportedAsAPullSecretProblem(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	const config = "{apiVersion: v1, baseDomain: lab.internal, metadata: {name: okd}, platform: {none: {}}, additionalTrustBundle: %q}"
	install, _ := installconfig.Parse("install-config.yaml", fmt.Appendf(nil, config, ca))
	image := strings.TrimPrefix(server.URL, "https://") + "/okd/release@sha256:" + strings.Repeat("a", 64)
	sources := Sources{
		State:   state.View("", state.Record{Release: state.Release{Image: image}}),
		Install: install, Lab: labconfig.Default(), Cache: &release.Store{Dir: t.TempDir()},
	}

	err := sources.DownloadContainerImages(t.Context())
	failure, ok := errors.AsType[*report.Error](err)
	if !ok || !strings.Contains(failure.Message, "is rate limiting") || !strings.HasPrefix(failure.Remedy, "Run the command again after ") {
		t.Fatalf("got %#v", err)
	}
	if !strings.Contains(failure.Remedy, "15 seconds or less") || strings.Contains(failure.Remedy, "pullSecret") {
		t.Errorf("the remedy must state the longest wait, and must not mention the pull secret: %s", failure.Remedy)
	}
}
