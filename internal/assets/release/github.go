package release

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/upikit/upikit/report"
)

const (
	// maxPages is far more than OKD's releases fill, and stays within GitHub's 60 requests an hour.
	maxPages = 25
	// maxPageSize is large because a page includes the notes and the list of files of 100 releases.
	maxPageSize = 64 << 20
)

// gitHubCatalog is the list of a repository's releases in GitHub's REST API.
type gitHubCatalog struct {
	api *url.URL
	web *client
}

func newGitHubCatalog(api *url.URL, web *client) gitHubCatalog {
	// The list is several megabytes of JSON, and has no checksum that compression would break.
	web.Transport.(*http.Transport).DisableCompression = false
	return gitHubCatalog{api: api, web: web}
}

type gitHubRelease struct {
	Tag        string        `json:"tag_name"`
	Draft      bool          `json:"draft"`
	Prerelease bool          `json:"prerelease"`
	Assets     []gitHubAsset `json:"assets"`
}

type gitHubAsset struct {
	Name string `json:"name"`
}

// hasInstaller is false while the files of a new release are still being uploaded.
func (r gitHubRelease) hasInstaller() bool {
	return slices.Contains(r.Assets, gitHubAsset{Name: "openshift-install-linux-" + r.Tag + ".tar.gz"})
}

func (c gitHubCatalog) location() string { return displayURL(c.api) + "?per_page=100&page=[1-4]" }

func (c gitHubCatalog) read(ctx context.Context) ([]Listed, error) {
	defer c.web.CloseIdleConnections()
	var listed []Listed
	for number := 1; number <= maxPages; number++ {
		page, more, err := c.page(ctx, number)
		if err != nil {
			return nil, err
		}
		for _, entry := range page {
			if release, ok := parseName(entry.Tag); ok && !release.IsOCP() && !entry.Draft && entry.hasInstaller() {
				listed = append(listed, Listed{Release: release, Preview: entry.Prerelease || release.IsPreview()})
			}
		}
		if !more {
			return listed, nil
		}
	}
	return nil, report.Errorf(report.KindHost, "%s has more than %d pages", displayURL(c.api), maxPages).WithRemedy("%s", c.web.advice.alternative)
}

// page downloads one page, with retries. It also reports whether another page follows.
func (c gitHubCatalog) page(ctx context.Context, number int) (_ []gitHubRelease, more bool, _ error) {
	u := *c.api
	u.RawQuery = fmt.Sprintf("per_page=100&page=%d", number)
	for failures := 1; ; failures++ {
		page, more, err := c.pageOnce(ctx, &u)
		if err == nil {
			return page, more, nil
		}
		if err := c.web.waitToRetry(ctx, &u, failures, err); err != nil {
			return nil, false, err
		}
	}
}

func (c gitHubCatalog) pageOnce(ctx context.Context, u *url.URL) (page []gitHubRelease, more bool, _ error) {
	response, err := c.web.get(ctx, u, http.Header{"Accept": {"application/vnd.github+json"}})
	if err != nil {
		return nil, false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, false, responseError(response)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxPageSize)).Decode(&page); err != nil {
		return nil, false, fmt.Errorf("the response is not a list of releases: %w", err)
	}
	return page, strings.Contains(response.Header.Get("Link"), `rel="next"`), nil
}
