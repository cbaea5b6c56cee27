package csr

import "fmt"

// String says in a sentence what became of the request.
func (r Request) String() string {
	if r.State == StateApproved {
		return fmt.Sprintf("approved the %s certificate request of %s (%s)", r.Kind, r.Node, r.Name)
	}
	return fmt.Sprintf("certificate request %s stays %s: %s", r.Name, r.State, r.Reason)
}
