package badrelease

// Names lists the names of the releases that are known to be bad.
func Names() []string {
	var names []string
	for _, release := range releases {
		names = append(names, release.Name)
	}
	return names
}
