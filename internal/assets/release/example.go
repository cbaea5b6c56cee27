package release

// These examples show the form of a release name in messages. Keep them recent, because people copy them.
const (
	Example       = "4.22.0-okd-scos.10"
	ExampleSeries = "4.22"
	ExampleOCP    = "ocp:4.22.0"
)
