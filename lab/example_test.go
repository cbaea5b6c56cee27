package lab_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/upikit/upikit/lab"
	"github.com/upikit/upikit/report"
)

func ExampleCluster_Status() {
	_, err := lab.Cluster{Name: "okd", StateDir: "no-clusters-here"}.Status(context.Background())
	if failure, ok := errors.AsType[*report.Error](err); ok {
		fmt.Println(errors.Is(err, lab.ErrNoCluster))
		fmt.Println(failure.Message)
	}
	// Output:
	// true
	// there is no cluster named okd
}
